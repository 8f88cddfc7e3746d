package dev.weft.cli.status;

import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.status.RankSnapshot;
import dev.weft.internal.status.Survey;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that is shown of one rank.
 *
 * @param answer what it said
 * @param state what it is doing
 * @param call its oldest running call, if it has one
 * @param nanos how long that call has run, or else how long the rank has made none; -1 if unknown
 * @param waitsFor the ranks that the call needs
 * @param rates its throughput, if it answered twice
 * @param inGroup whether some rank still has it in a group
 */
record RankLine(
    Survey.Answer answer,
    RankState state,
    @Nullable RunningCall call,
    long nanos,
    List<Integer> waitsFor,
    @Nullable Rates rates,
    boolean inGroup) {
  /**
   * Averages over the time between two snapshots.
   *
   * @param calls completed in a second
   * @param bytes completed in a second
   * @param waiting the share of the time in which calls waited for peers
   */
  record Rates(double calls, double bytes, double waiting) {
    static Rates between(RankSnapshot.Totals before, RankSnapshot.Totals now, boolean stalled) {
      double nanos = Math.max(1, now.nanoTime() - before.nanoTime());
      return new Rates(
          1e9 * (now.calls() - before.calls()) / nanos,
          1e9 * (now.bytes() - before.bytes()) / nanos,
          // The counter lags behind a wait that is still going on.
          stalled ? 1 : Math.min(1, (now.waitingNanos() - before.waitingNanos()) / nanos));
    }
  }

  int rank() {
    return answer.rank();
  }

  /** Where it is in the user's code, or empty. */
  String location() {
    return answer.snapshot() == null ? "" : answer.snapshot().location();
  }

  /** Whether it is missing from a group that still counts on it. */
  boolean isMissed() {
    return state.isLost() && inGroup;
  }
}
