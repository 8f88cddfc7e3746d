package dev.weft.internal.recorder;

import dev.weft.internal.call.CallOptions;
import java.lang.invoke.VarHandle;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * One reusable entry of the ring. Its atomic value is the stamp, {@code id << 3 | phase}, which
 * works as a sequence lock: a copy counts only if the stamp was the same before and after it.
 */
@SuppressWarnings("serial") // Extends AtomicLong to keep the stamp in the entry's cache line.
final class CallSlot extends AtomicLong {
  static final long NEVER = Long.MIN_VALUE;
  static final int WRITING = 0;
  static final int SCHEDULED = 1;
  static final int STARTED = 2;
  static final int COMPLETED = 3;
  static final int FAILED = 4;

  // Ordinals, -1 for none: storing a reference would cost a garbage collector's barrier.
  byte operation;
  byte type;
  byte reduceOp;
  int rootOrDestination;
  int source;
  long collectiveSequence;
  long p2pSequence;
  long inBytes;
  long outBytes;
  long createdAt;
  long startedAt;
  long endedAt;
  long sendIndex;
  long receiveIndex;
  @Nullable GroupLog group;
  @Nullable CallOptions options;
  @Nullable Thread thread;
  @Nullable Throwable stack;
  @Nullable EventPair<?> events;
  @Nullable Object jfrEvent;

  CallSlot(long stamp) {
    super(stamp);
  }

  static long stamp(long id, int phase) {
    return (id << 3) | phase;
  }

  static long id(long stamp) {
    return stamp >> 3;
  }

  static int phase(long stamp) {
    return (int) stamp & 7;
  }

  static boolean isFinished(long stamp) {
    return phase(stamp) >= COMPLETED;
  }

  /** The call's label, or the empty text. */
  String label() {
    return options == null ? "" : options.label().text();
  }

  /** A consistent copy, or null if the slot does not hold the call {@code id}. */
  @Nullable CallSlot copy(long id) {
    while (true) {
      long stamp = getAcquire();
      if (id(stamp) != id || phase(stamp) == WRITING) {
        return null;
      }
      CallSlot copy = new CallSlot(stamp);
      copy.operation = operation;
      copy.type = type;
      copy.reduceOp = reduceOp;
      copy.rootOrDestination = rootOrDestination;
      copy.source = source;
      copy.collectiveSequence = collectiveSequence;
      copy.p2pSequence = p2pSequence;
      copy.inBytes = inBytes;
      copy.outBytes = outBytes;
      copy.createdAt = createdAt;
      copy.startedAt = startedAt;
      copy.endedAt = endedAt;
      copy.sendIndex = sendIndex;
      copy.receiveIndex = receiveIndex;
      copy.group = group;
      copy.options = options;
      copy.thread = thread;
      copy.stack = stack;
      copy.events = events;
      VarHandle.acquireFence();
      if (getAcquire() == stamp) {
        return copy;
      }
    }
  }
}
