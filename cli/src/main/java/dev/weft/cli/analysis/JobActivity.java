package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.DumpOrigin.Trigger;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Tells the waits of a job that is running from those of one that hangs, by comparing them with the
 * intervals between a rank's earlier calls. Weft's dumps say when they were written. For PyTorch's,
 * there are only the times of their files, and {@link DumpSkew}.
 */
final class JobActivity {
  /** A wait may be this many times as long as the rank's usual longest interval. */
  private static final int TOLERANCE = 3;

  /** After this many calls a rank is in its stride, and any short wait is ordinary. */
  private static final int SETTLED_CALLS = 20;

  /** Nobody who suspects a hang dumps a job so soon after its last call. */
  private static final long MOMENT_NANOS = 250_000_000;

  private final Map<Integer, RankLog> logs;
  private final Map<Integer, Long> longestOrdinaryWaits = new HashMap<>();
  private final boolean isEndedBySignal;

  /** The ranks whose dumps show that the job went on while it was being dumped. */
  final Set<Integer> dumpedEarly;

  JobActivity(Map<Integer, RankLog> logs, Set<Integer> dumpedEarly) {
    this.logs = logs;
    boolean hasTimedOut = logs.values().stream().anyMatch(log -> log.hasTimedOut);
    this.dumpedEarly = hasTimedOut ? Set.of() : dumpedEarly;
    long signalled =
        logs.values().stream()
            .map(log -> log.dump.origin())
            .filter(origin -> origin != null && origin.trigger() == Trigger.SIGNAL)
            .count();
    // A rank that notices the end of a peer first may leave a failure's dump instead.
    isEndedBySignal = 2 * signalled > logs.size();
  }

  /** Whether a signal ended the whole job, so that the failures which followed mean nothing. */
  boolean isEndedBySignal() {
    return isEndedBySignal;
  }

  /** Whether the stall may well have ended a moment after the dumps. */
  boolean isOrdinary(Stall stall) {
    if (!dumpedEarly.isEmpty()) {
      return true;
    }
    if (!stall.lacksRanks() && (stall.isFinishedElsewhere || stall.hasOutdatedDumps)) {
      return !isOverdueSinceAllCame(stall);
    }
    if (!stall.lacksRanks() && stall.isP2p() && stall.waiting.stream().allMatch(this::isPassed)) {
      return true;
    }
    return stall.waiting.stream().allMatch(part -> isOrdinary(part, stall));
  }

  /** Whether the rank was still making calls at its usual rate. */
  boolean isAdvancing(RankLog log) {
    return !log.calls.isEmpty() && isRecent(log, log.calls.getLast());
  }

  /** Whether the rank was still taking messages from the one that made this send. */
  boolean isStillReceiving(RankLog receiver, RankCall send) {
    for (RecordedCall call : receiver.calls.reversed()) {
      if (!isRecent(receiver, call)) {
        break;
      }
      if (call.signature().source() == send.call().signature().self()
          && call.group().equals(send.call().group())) {
        return true;
      }
    }
    return false;
  }

  /** Two such ends of a message are the remains of finished batches. */
  private boolean isPassed(RankCall part) {
    return part.log().isOnDevice && !part.isTimed() && part.log().isPassed(part.call());
  }

  private static boolean isOverdueSinceAllCame(Stall stall) {
    long lastCame = stall.parts.stream().mapToLong(p -> p.call().createdAt()).max().orElse(0);
    for (RankCall part : stall.waiting) {
      long since = part.waitedNanos() - (lastCame - part.call().createdAt());
      if (part.state() == CallState.FAILED
          || part.gaveUpAt() != 0
          || since >= RankCall.LONG_WAIT_NANOS) {
        return true;
      }
    }
    return false;
  }

  private boolean isOrdinary(RankCall part, Stall stall) {
    if (part.gaveUpAt() != 0 && !(isEndedBySignal && part.gaveUpEarly())) {
      return false;
    }
    if (isRecent(part.log(), part.call()) || isFreshFromPyTorch(part)) {
      return true;
    }
    // A sender that is far ahead waits long for room in the link.
    RankLog peer = stall.absent.size() == 1 ? logs.get(stall.absent.getFirst()) : null;
    return peer != null && part.call().sendIndex() > 0 && isStillReceiving(peer, part);
  }

  /** Only dumps that were caused from outside count, since a program dumps when it has reason. */
  private boolean isRecent(RankLog log, RecordedCall call) {
    DumpOrigin origin = log.dump.origin();
    return origin != null
        && (origin.trigger() == Trigger.REQUEST
            || origin.trigger() == Trigger.SIGNAL
            || isEndedBySignal)
        && isOrdinaryWait(log, origin.dumpedAt() - call.createdAt());
  }

  /** A host runs ahead of its device, so it is the time since the rank's last call that counts. */
  private boolean isFreshFromPyTorch(RankCall part) {
    RankLog log = part.log();
    long quiet = log.dump.fileTime() - log.lastMadeAt();
    return part.isBeforeTimeoutByFile()
        && !log.hasTimedOut
        && (quiet <= MOMENT_NANOS || isOrdinaryWait(log, quiet));
  }

  private boolean isOrdinaryWait(RankLog log, long nanos) {
    return nanos
        <= longestOrdinaryWaits.computeIfAbsent(log.rank(), _ -> longestOrdinaryWait(log.calls));
  }

  /** The longest interval is left out, because it is often that of start-up. */
  private static long longestOrdinaryWait(List<RecordedCall> calls) {
    long longest = 0;
    long second = 0;
    for (int i = 1; i < calls.size(); i++) {
      if (calls.get(i).recordId() == calls.get(i - 1).recordId() + 1) {
        long interval = calls.get(i).createdAt() - calls.get(i - 1).createdAt();
        second = Math.max(second, Math.min(longest, interval));
        longest = Math.max(longest, interval);
      }
    }
    boolean isSettled = calls.getLast().recordId() >= SETTLED_CALLS;
    return Math.max(TOLERANCE * second, isSettled ? RankCall.LONG_WAIT_NANOS : 0);
  }
}
