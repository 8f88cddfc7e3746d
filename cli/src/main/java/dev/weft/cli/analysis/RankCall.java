package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.recorder.dump.StackFrame;
import java.util.List;

/**
 * One rank's record of a call, which the checks call the rank's part in the call. Only Weft's dumps
 * tell how long the call has waited.
 */
record RankCall(RankLog log, GroupCalls group, RecordedCall call) {
  /** A shorter wait is normal in a job that is dumped while it runs. */
  static final long LONG_WAIT_NANOS = 1_000_000_000;

  /** The kernel dates files by a clock that lags by up to this much. */
  private static final long FILE_CLOCK_TICK = 10_000_000;

  static List<RankCall> notCompleted(List<RankCall> parts) {
    return parts.stream().filter(part -> part.state() != CallState.COMPLETED).toList();
  }

  /** When the first of these parts was made. */
  static long earliest(List<RankCall> parts) {
    return parts.stream().mapToLong(part -> part.call.createdAt()).min().orElse(Long.MAX_VALUE);
  }

  /** Whether the call failed and its ranks then went on, as after {@code shrink}. */
  static boolean isOvercome(List<RankCall> waiting) {
    return !waiting.isEmpty()
        && waiting.stream().allMatch(part -> part.gaveUpAt() != 0)
        && waiting.stream().anyMatch(part -> part.log.wentOnAfter(part.gaveUpAt()));
  }

  Dump dump() {
    return log.dump;
  }

  int rank() {
    return log.rank();
  }

  boolean isP2p() {
    return call.signature().isP2p();
  }

  /** Whether the entry tells a running call from a queued one. An abort lets all of them start. */
  boolean isTimed() {
    return group.isTimed() && !log.hasTimedOut;
  }

  /** Whether the rank has come to the call. Without timing, a device is taken to be at its head. */
  boolean isRunning() {
    if (state() != CallState.SCHEDULED) {
      return true;
    }
    if (!log.isOnDevice) {
      // gloo never marks a call as started.
      return dump().origin() == null;
    }
    return !isTimed() && !log.hasLostUnfinishedCalls() && (log.isHead(call) || log.isPassed(call));
  }

  /** Whether the rank is held up by this call, and not by an earlier one. */
  boolean isAtFront() {
    return isRunning() || log.isFirstUnfinished(call);
  }

  /** Whether the rank may be held up by this call. Without timing, any call may be running. */
  boolean mayHoldUp() {
    return isAtFront() || log.hasLostUnfinishedCalls() || (log.isOnDevice && !isTimed());
  }

  CallState state() {
    return call.state();
  }

  /** When the call failed, or its rank learnt of a failure during it; 0 if neither is known. */
  long gaveUpAt() {
    DumpOrigin origin = dump().origin();
    if (state() == CallState.FAILED) {
      return call.endedAt();
    }
    return origin != null && state().isActive() && origin.failedAt() >= call.createdAt()
        ? origin.failedAt()
        : 0;
  }

  /** How long an unfinished call has waited; -1 if unknown. */
  long waitedNanos() {
    DumpOrigin origin = dump().origin();
    if (origin == null || !state().isUnfinished()) {
      return -1;
    }
    return (state() == CallState.FAILED ? call.endedAt() : origin.dumpedAt()) - call.createdAt();
  }

  /** Whether PyTorch's file is dated after the rank's last call, and before this one's timeout. */
  boolean isBeforeTimeoutByFile() {
    long fileTime = dump().fileTime();
    return fileTime > 0
        && fileTime >= log.lastMadeAt() - FILE_CLOCK_TICK
        && (fileTime - call.createdAt()) / 1_000_000 < call.caller().timeoutMillis();
  }

  boolean isOverdue() {
    return state() == CallState.FAILED || gaveUpAt() != 0 || waitedNanos() >= LONG_WAIT_NANOS;
  }

  /** Whether the call was given up long before its timeout, as when a peer dies. */
  boolean gaveUpEarly() {
    return gaveUpAt() != 0
        && (gaveUpAt() - call.createdAt()) / 1_000_000 < call.caller().timeoutMillis() / 2;
  }

  /** Whether {@code other} was written too early to say anything about this call. */
  boolean outdates(Dump other) {
    DumpOrigin origin = other.origin();
    if (origin == null || origin.dumpedAt() >= call.createdAt()) {
      return false;
    }
    return switch (origin.trigger()) {
      case REQUEST -> true;
      case API -> gaveUpAt() != 0;
      case FAILURE, SIGNAL -> false;
    };
  }

  /** Whether {@code other} was written so long after this call that it ought to hold its match. */
  boolean longBefore(Dump other) {
    return other.origin() != null
        && other.origin().dumpedAt() - call.createdAt() >= LONG_WAIT_NANOS;
  }

  /** Where the call was made, if it was recorded or the thread was still inside. */
  List<StackFrame> stack() {
    DumpOrigin origin = dump().origin();
    boolean isLatest = dump().calls().getLast().recordId() == call.recordId();
    return call.frames().isEmpty() && origin != null && isLatest && state().isUnfinished()
        ? origin.stack()
        : call.frames();
  }
}
