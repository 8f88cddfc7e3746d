package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Takes a rank's NCCL calls back to how they were while the job hung. After a timeout, the watchdog
 * retires calls whether they have started or not, and an abort ends every kernel, which looks like
 * success. Ranks do that at different times, so their dumps would seem to disagree.
 */
final class NcclTimeouts {
  private static final long NEVER = Long.MAX_VALUE;

  private NcclTimeouts() {}

  /** Returns the same list if none of the dump's calls has timed out. */
  static List<RecordedCall> undo(List<RecordedCall> calls, Dump dump) {
    // With blocking waits there is no watchdog, and only the dump notices that calls have ended.
    boolean hasWatchdog = dump.enqueuedByGroupId().values().stream().anyMatch(count -> count > 0);
    long abortedAt = hasWatchdog ? abortedAt(calls) : NEVER;
    if (abortedAt == NEVER && calls.stream().noneMatch(call -> call.state() == CallState.FAILED)) {
      return calls;
    }
    return calls.stream()
        .map(
            call ->
                call.state().isUnfinished() || call.endedAt() >= abortedAt
                    ? call.asScheduled()
                    : call)
        .toList();
  }

  /** When a call's time ran out that then ended all the same, if the rank made none later. */
  private static long abortedAt(List<RecordedCall> calls) {
    long earliest = NEVER;
    for (RecordedCall call : calls) {
      long timeout = TimeUnit.MILLISECONDS.toNanos(call.caller().timeoutMillis());
      if (timeout > 0
          && call.endedAt() - call.createdAt() >= timeout
          && calls.getLast().createdAt() - call.createdAt() < timeout) {
        earliest = Math.min(earliest, call.createdAt() + timeout);
      }
    }
    return earliest;
  }
}
