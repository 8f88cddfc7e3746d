package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import java.util.List;

/**
 * One thing that is wrong, which may be a mere consequence of another.
 *
 * @param verdict its kind
 * @param weight how surely it is a cause
 * @param culprits world ranks, ascending; in a tie, all that may be at fault
 * @param isTie whether no majority tells which of the culprits is at fault
 * @param sequence the number of the call among its group's collectives, or sends and receives
 * @param parts the ranks that made the call; empty if there is no call to point at
 * @param summary the finding in a sentence or two
 */
record TraceFinding(
    Verdict verdict,
    Weight weight,
    List<Integer> culprits,
    boolean isTie,
    long sequence,
    List<RankCall> parts,
    String summary) {

  /** From the surest cause to the least sure. */
  enum Weight {
    /** Ranks disagree, whatever else happened. */
    DISAGREEMENT,
    /** Ranks gave up early, and a peer left no dump. */
    DEATH,
    /** Ranks wait for others, which may in turn be waiting. */
    ABSENCE,
    CYCLE,
    /** Everyone came, and still the call does not end. */
    STALL,
    /** Something is unmatched, but nobody waits for it. */
    LOOSE_END
  }

  List<RankCall> waiting() {
    return parts.stream().filter(part -> part.state() != CallState.COMPLETED).toList();
  }

  boolean isP2p() {
    return !parts.isEmpty() && parts.getFirst().call().signature().isP2p();
  }

  long began() {
    return parts.stream().mapToLong(part -> part.call().createdAt()).min().orElse(Long.MAX_VALUE);
  }

  /** Whether the call failed and its ranks then went on, as after {@code shrink}. */
  boolean isOvercome() {
    List<RankCall> waiting = waiting();
    return !waiting.isEmpty()
        && waiting.stream().allMatch(part -> part.gaveUpAt() != 0)
        && waiting.stream().anyMatch(TraceFinding::wentOn);
  }

  private static boolean wentOn(RankCall part) {
    return part.dump().calls().stream()
        .anyMatch(
            call -> call.state() == CallState.COMPLETED && call.createdAt() > part.gaveUpAt());
  }
}
