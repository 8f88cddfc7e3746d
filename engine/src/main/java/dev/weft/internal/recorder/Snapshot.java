package dev.weft.internal.recorder;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.Operation;
import dev.weft.internal.recorder.EventPair.Progress;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Caller;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.StackFrame;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Turns copies of the ring's slots into a {@link Dump}. */
final class Snapshot {
  private final List<CallSlot> slots;
  private final long epochOffset = measureEpochOffset();
  private final Map<List<StackFrame>, List<StackFrame>> sharedStacks = new HashMap<>();

  Snapshot(List<CallSlot> slots) {
    this.slots = slots;
  }

  /** A reading of {@link System#nanoTime} as time since the Unix epoch; 0 for never. */
  long epochNanos(long nanoTime) {
    return nanoTime == CallSlot.NEVER ? 0 : nanoTime + epochOffset;
  }

  /** Where the thread that made the latest call is now; if it has ended, where another is. */
  List<StackFrame> currentStack(Thread fallback) {
    Set<Thread> threads = new LinkedHashSet<>();
    slots.reversed().forEach(slot -> threads.add(Objects.requireNonNull(slot.thread)));
    threads.add(fallback);
    return Stacks.current(threads);
  }

  Dump toDump(int rank, DumpOrigin origin, List<GroupLog> openGroups) {
    Set<GroupLog> logs = new HashSet<>(openGroups);
    List<RecordedCall> calls = new ArrayList<>();
    for (CallSlot slot : slots) {
      GroupLog log = Objects.requireNonNull(slot.group);
      logs.add(log);
      RecordedCall call = call(slot, log);
      if (!origin.activeOnly() || call.state() != CallState.COMPLETED) {
        calls.add(call);
      }
    }
    List<GroupState> groups =
        logs.stream().map(GroupLog::state).sorted(Comparator.comparing(GroupState::id)).toList();
    return new Dump(rank, origin, groups, Map.of(), Map.of(), calls, 0);
  }

  private RecordedCall call(CallSlot slot, GroupLog log) {
    Thread thread = Objects.requireNonNull(slot.thread);
    Progress progress = progress(slot);
    Operation op = Operation.values()[slot.operation];
    return new RecordedCall(
        CallSlot.id(slot.get()),
        new Caller(
            log.name,
            log.description,
            log.index,
            timeoutMillis(slot, log),
            Long.toString(thread.threadId()),
            thread.getName()),
        slot.collectiveSequence,
        slot.p2pSequence,
        signature(slot, op, log),
        progress.state(),
        epochNanos(slot.createdAt),
        epochNanos(progress.startedAt()),
        epochNanos(progress.endedAt()),
        progress.durationNanos(),
        slot.sendIndex,
        slot.receiveIndex,
        slot.stack == null ? List.of() : frames(slot.stack.getStackTrace()));
  }

  /** The host has the last word on how a call ended; attached events know the rest better. */
  private static Progress progress(CallSlot slot) {
    Progress host = hostProgress(slot);
    if (slot.events == null) {
      return host;
    }
    Progress events = slot.events.poll(System.nanoTime());
    if (!CallSlot.isFinished(slot.get())) {
      return events;
    }
    return new Progress(
        host.state(),
        host.startedAt() == CallSlot.NEVER ? events.startedAt() : host.startedAt(),
        host.endedAt(),
        events.durationNanos() < 0 ? host.durationNanos() : events.durationNanos());
  }

  private static Progress hostProgress(CallSlot slot) {
    long began = slot.startedAt == CallSlot.NEVER ? slot.createdAt : slot.startedAt;
    return switch (CallSlot.phase(slot.get())) {
      case CallSlot.SCHEDULED ->
          new Progress(CallState.SCHEDULED, CallSlot.NEVER, CallSlot.NEVER, -1);
      case CallSlot.STARTED -> new Progress(CallState.STARTED, began, CallSlot.NEVER, -1);
      case CallSlot.FAILED -> new Progress(CallState.FAILED, slot.startedAt, slot.endedAt, -1);
      default -> new Progress(CallState.COMPLETED, began, slot.endedAt, slot.endedAt - began);
    };
  }

  private static RecordedArguments signature(CallSlot slot, Operation op, GroupLog log) {
    DType type = slot.type < 0 ? DType.U8 : DType.values()[slot.type];
    boolean hasData = op != Operation.BARRIER && op != Operation.SPLIT;
    boolean hasInput = hasData && op != Operation.RECV;
    boolean hasOutput = hasData && op != Operation.SEND;
    boolean p2p = op.isPointToPoint();
    // A broadcast has one buffer, which the root only reads and the others only write.
    long common = op.broadcasts() ? Math.max(slot.inBytes, slot.outBytes) : 0;
    return new RecordedArguments(
        RecordedArguments.WEFT,
        op.name().toLowerCase(Locale.ROOT),
        p2p,
        hasInput ? List.of(List.of(Math.max(common, slot.inBytes) / type.byteSize())) : List.of(),
        hasOutput ? List.of(List.of(Math.max(common, slot.outBytes) / type.byteSize())) : List.of(),
        hasInput ? List.of(torchName(type)) : List.of(),
        hasOutput ? List.of(torchName(type)) : List.of(),
        slot.reduceOp < 0 ? "" : ReduceOp.values()[slot.reduceOp].name(),
        op.hasRoot() ? slot.rootOrDestination : -1,
        p2p ? log.ownRank() : -1,
        slot.sendIndex > 0 ? slot.rootOrDestination : -1,
        slot.receiveIndex > 0 ? slot.source : -1,
        slot.label());
  }

  private static long timeoutMillis(CallSlot slot, GroupLog log) {
    long own = slot.options == null ? 0 : slot.options.timeoutNanos();
    return own == 0 ? log.timeoutMillis : TimeUnit.NANOSECONDS.toMillis(own);
  }

  private static String torchName(DType type) {
    return switch (type) {
      case BOOL -> "Bool";
      case I8 -> "Char";
      case U8 -> "Byte";
      case I16 -> "Short";
      case U16 -> "UInt16";
      case I32 -> "Int";
      case U32 -> "UInt32";
      case I64 -> "Long";
      case U64 -> "UInt64";
      case F16 -> "Half";
      case BF16 -> "BFloat16";
      case F32 -> "Float";
      case F64 -> "Double";
      case COMPLEX64 -> "ComplexFloat";
      case F8_E4M3 -> "Float8_e4m3fn";
      case F8_E5M2 -> "Float8_e5m2";
    };
  }

  private List<StackFrame> frames(StackTraceElement[] stack) {
    return sharedStacks.computeIfAbsent(Stacks.fromUsersFrame(stack), same -> same);
  }

  /** The tightest of a few readings, since the thread may lose its core between the two clocks. */
  private static long measureEpochOffset() {
    long offset = 0;
    long tightest = Long.MAX_VALUE;
    for (int i = 0; i < 5; i++) {
      long before = System.nanoTime();
      Instant now = Instant.now();
      long width = System.nanoTime() - before;
      if (width < tightest) {
        tightest = width;
        offset = ChronoUnit.NANOS.between(Instant.EPOCH, now) - before - width / 2;
      }
    }
    return offset;
  }
}
