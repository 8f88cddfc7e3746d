package dev.weft.cli.analysis;

import java.util.List;

/**
 * A {@link Cause} with the calls that show it.
 *
 * @param sequence the number of the call among its group's collectives, or sends and receives
 * @param parts the ranks that made the call; empty if there is no call to point at
 */
record TraceFinding(
    Verdict verdict,
    Evidence evidence,
    List<Integer> culprits,
    boolean isTie,
    long sequence,
    List<RankCall> parts,
    String summary) {

  /** A finding that is no tie, about a call that does not end. */
  static TraceFinding at(
      Stall stall, Verdict verdict, Evidence evidence, List<Integer> culprits, String summary) {
    return new TraceFinding(
        verdict, evidence, culprits, false, stall.sequence(), stall.parts, summary);
  }

  List<RankCall> waiting() {
    return RankCall.notCompleted(parts);
  }

  boolean isP2p() {
    return !parts.isEmpty() && parts.getFirst().isP2p();
  }

  long began() {
    return RankCall.earliest(parts);
  }
}
