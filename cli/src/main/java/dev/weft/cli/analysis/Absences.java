package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.Comparator;
import java.util.List;

/** Describes the faults in which a rank is not there. */
final class Absences {
  private Absences() {}

  /** These ranks, which have dumps, did not make the call that the parts are of. */
  static TraceFinding neverCalled(List<RankCall> parts, List<Integer> ranks, boolean cameLate) {
    RankCall first = parts.getFirst();
    RecordedCall call = first.call();
    long firstMissed = call.sequence();
    String summary;
    if (first.isP2p()) {
      boolean isDestination =
          ranks.contains(first.group().worldRank(call.signature().destination()));
      summary =
          "Rank %s called %s, but %s did not call the matching %s."
              .formatted(
                  first.rank(),
                  TracePhrases.call(call),
                  TracePhrases.ranks(ranks),
                  isDestination ? "recv" : "send");
    } else {
      summary =
          TracePhrases.sentence(
              "%s did not call %s%s, which %s did"
                  .formatted(
                      TracePhrases.ranks(ranks),
                      TracePhrases.call(call),
                      cameLate ? " before its timeout" : "",
                      TracePhrases.who(parts)));
      firstMissed = firstMissed(first.group(), ranks, firstMissed);
      if (firstMissed < call.sequence()) {
        summary += " The first call that was left out is #" + firstMissed + ".";
      }
    }
    return new TraceFinding(
        verdict(first.isP2p()), Evidence.NEVER_CALLED, ranks, false, firstMissed, parts, summary);
  }

  static TraceFinding leftEarly(Stall stall, List<Integer> ranks) {
    String summary =
        TracePhrases.sentence(
            "%s left early, in good order, and %s could not finish %s"
                .formatted(
                    TracePhrases.ranks(ranks), TracePhrases.who(stall.waiting), stall.name()));
    return TraceFinding.at(stall, verdict(stall.isP2p()), Evidence.LEFT_EARLY, ranks, summary);
  }

  static TraceFinding noDump(Stall stall, List<Integer> ranks) {
    String summary =
        TracePhrases.sentence(
            "%s left no current dump, and %s could not finish %s"
                .formatted(
                    TracePhrases.ranks(ranks), TracePhrases.who(stall.waiting), stall.name()));
    return TraceFinding.at(stall, Verdict.NO_DUMP, Evidence.NO_DUMP, ranks, summary);
  }

  /** Nobody waits for these ranks. gloo retires a call that lost its peer, so its last is shown. */
  static TraceFinding noDump(List<GroupCalls> groups, List<Integer> ranks) {
    List<RankCall> latest =
        groups.stream()
            .filter(group -> !group.rounds.isEmpty() && !group.membersWithoutDump().isEmpty())
            .map(group -> group.rounds.lastEntry().getValue().parts())
            .filter(parts -> parts.getFirst().state() == CallState.RETIRED)
            .max(Comparator.comparingLong(parts -> parts.getFirst().call().createdAt()))
            .orElse(List.of());
    String summary =
        TracePhrases.sentence(
            TracePhrases.ranks(ranks) + " left no dump; the other dumps show no fault");
    long sequence = latest.isEmpty() ? 0 : latest.getFirst().call().sequence();
    return new TraceFinding(
        Verdict.NO_DUMP, Evidence.NO_DUMP, ranks, false, sequence, latest, summary);
  }

  static Verdict verdict(boolean isP2p) {
    return isP2p ? Verdict.UNMATCHED_SEND_RECV : Verdict.MISSING;
  }

  /** A call such as a broadcast may have completed without the ranks, before the one that hangs. */
  private static long firstMissed(GroupCalls group, List<Integer> ranks, long sequence) {
    long first = sequence;
    for (int rank : ranks) {
      RankLog log = group.logs.get(rank);
      long next = log == null ? sequence : group.position(log) + 1;
      if (next < first && group.rounds.containsKey(next)) {
        first = next;
      }
    }
    return first;
  }
}
