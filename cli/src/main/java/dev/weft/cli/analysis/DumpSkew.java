package dev.weft.cli.analysis;

import dev.weft.cli.dump.Operations;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * Finds PyTorch's dumps that were written a moment before the others while the job went on. A dump
 * is such if its peers have finished a collective that cannot end without the rank, and that the
 * dump does not hold yet. A job that hangs leaves none.
 */
final class DumpSkew {
  /** A dump that is older than the others by more may be all that is left of its rank. */
  private static final long MOST_SKEW = Duration.ofMinutes(1).toNanos();

  private DumpSkew() {}

  static SortedSet<Integer> earlyRanks(List<GroupCalls> groups) {
    SortedSet<Integer> early = new TreeSet<>();
    for (GroupCalls group : groups) {
      if (group.logs.values().stream().allMatch(log -> isComparable(log, group))) {
        long needed = latestThatNeededAll(group);
        long latest = group.logs.values().stream().mapToLong(RankLog::lastMadeAt).max().orElse(0);
        for (RankLog log : group.logs.values()) {
          long position = group.position(log);
          boolean isRecent = log.calls.isEmpty() || latest - log.lastMadeAt() <= MOST_SKEW;
          if (position >= 0 && position < needed && isRecent) {
            early.add(log.rank());
          }
        }
      }
    }
    return early;
  }

  private static boolean isComparable(RankLog log, GroupCalls group) {
    return log.dump.origin() == null && !log.hasTimedOut && log.numbersCollectivesAlike(group.name);
  }

  /** The number of a collective that every member must have made. */
  private static long latestThatNeededAll(GroupCalls group) {
    long over = 0;
    for (RankLog log : group.logs.values()) {
      over = Math.max(over, group.completedByStatus(log));
    }
    Set<Integer> inLaterCalls = new HashSet<>();
    for (Round round : group.rounds.descendingMap().values()) {
      for (int i = 0; i < round.size(); i++) {
        RecordedCall call = round.call(i);
        // gloo retires a call that has failed too, but its later ones then fail at once.
        boolean hasSucceeded =
            call.state() == CallState.COMPLETED
                || (call.state() == CallState.RETIRED && inLaterCalls.contains(round.rank(i)));
        if (hasSucceeded && Operations.needsEveryMember(call.signature())) {
          return Math.max(round.sequence, over - Operations.MOST_CALLS_AHEAD);
        }
        if (call.state().isUnfinished()) {
          inLaterCalls.add(round.rank(i));
        } else {
          over = Math.max(over, round.sequence);
        }
      }
    }
    return over - Operations.MOST_CALLS_AHEAD;
  }
}
