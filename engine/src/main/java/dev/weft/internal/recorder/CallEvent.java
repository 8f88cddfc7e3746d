package dev.weft.internal.recorder;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.Operation;
import jdk.jfr.Category;
import jdk.jfr.DataAmount;
import jdk.jfr.Description;
import jdk.jfr.Event;
import jdk.jfr.EventType;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;
import org.jspecify.annotations.Nullable;

/** A call in a JFR recording. Other classes hold it as an Object, so that it loads late. */
@Name("dev.weft.Collective")
@Label("Collective")
@Description("A collective, send or receive, from the call until it has finished")
@Category("Weft")
@StackTrace(false)
final class CallEvent extends Event {
  @Label("World Rank")
  int rank;

  @Label("Group")
  @Nullable String group;

  @Label("Operation")
  @Nullable String operation;

  @Label("Label")
  @Nullable String label;

  @Label("Sequence Number")
  long sequence;

  @Label("Element Type")
  @Nullable String dataType;

  @Label("Operator")
  @Nullable String reduceOp;

  @Label("Input Size")
  @DataAmount
  long inputBytes;

  @Label("Output Size")
  @DataAmount
  long outputBytes;

  @Label("Failed")
  boolean failed;

  private static final class Constants {
    static final EventType TYPE = EventType.getEventType(CallEvent.class);
    static final Operation[] OPERATIONS = Operation.values();
    static final DType[] TYPES = DType.values();
    static final ReduceOp[] OPERATORS = ReduceOp.values();
  }

  static @Nullable Object beginIfEnabled() {
    if (!Constants.TYPE.isEnabled()) {
      return null;
    }
    CallEvent event = new CallEvent();
    event.begin();
    return event;
  }

  static void finish(Object begun, CallSlot slot, GroupLog log, boolean failed) {
    CallEvent event = (CallEvent) begun;
    event.end();
    if (event.shouldCommit()) {
      Operation op = Constants.OPERATIONS[slot.operation];
      event.rank = log.recorder.rank;
      event.group = log.name;
      event.operation = op.label();
      event.label = slot.label().isEmpty() ? null : slot.label();
      event.sequence = op.isPointToPoint() ? slot.p2pSequence : slot.collectiveSequence;
      event.dataType = slot.type < 0 ? null : Constants.TYPES[slot.type].name();
      event.reduceOp = slot.reduceOp < 0 ? null : Constants.OPERATORS[slot.reduceOp].name();
      event.inputBytes = slot.inBytes;
      event.outputBytes = slot.outBytes;
      event.failed = failed;
      event.commit();
    }
  }
}
