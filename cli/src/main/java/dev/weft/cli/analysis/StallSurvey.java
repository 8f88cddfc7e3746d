package dev.weft.cli.analysis;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Shows how far a fault has spread: who waits for whom, and where each group stands. */
final class StallSurvey {
  final List<RankWait> waits = new ArrayList<>();
  final List<String> consequences = new ArrayList<>();
  final List<GroupProgress> groups;

  /** Whether any call has not ended, be that a fault or not. */
  final boolean hasStalls;

  StallSurvey(JobCalls job, List<TraceFinding> causes, List<Stall> stalls) {
    hasStalls = !stalls.isEmpty();
    Map<String, Long> stalledAt = new HashMap<>();
    Set<RankCall> inCauses = new HashSet<>();
    for (TraceFinding cause : causes) {
      inCauses.addAll(cause.parts());
      if (!cause.parts().isEmpty() && !cause.isP2p()) {
        stalledAt.merge(cause.parts().getFirst().group().name, cause.sequence(), Math::min);
      }
    }
    for (Stall stall : causes.isEmpty() ? List.<Stall>of() : stalls) {
      if (!stall.isP2p()) {
        stalledAt.merge(stall.group().name, stall.sequence(), Math::min);
      }
      if (!stall.front().isEmpty()) {
        RankWait wait = stall.toWait();
        waits.add(wait);
        if (!inCauses.contains(stall.waiting.getFirst())) {
          consequences.add(describe(wait));
        }
      }
    }
    groups =
        job.groups.stream()
            .map(group -> new GroupProgress(group, stalledAt.getOrDefault(group.name, 0L)))
            .toList();
  }

  private static String describe(RankWait wait) {
    return TracePhrases.sentence(
        TracePhrases.ranks(wait.ranks())
            + (wait.ranks().size() == 1 ? " waits in " : " wait in ")
            + wait.call()
            + (wait.awaited().isEmpty() ? "" : " for " + TracePhrases.ranks(wait.awaited())));
  }
}
