package dev.weft.cli.analysis;

import dev.weft.cli.analysis.TraceFinding.Weight;
import dev.weft.internal.blame.WaitGraph;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Tells causes from consequences: a rank that is held up elsewhere is not to blame. */
final class RootCause {
  private final List<TraceFinding> findings;

  /** For each rank, the indexes of the findings in which it waits. */
  private final Map<Integer, List<Integer>> waits = new HashMap<>();

  RootCause(List<TraceFinding> findings) {
    this.findings =
        findings.stream().sorted(Comparator.comparingLong(TraceFinding::began)).toList();
    for (int i = 0; i < this.findings.size(); i++) {
      for (RankCall part : this.findings.get(i).waiting()) {
        waits.computeIfAbsent(part.rank(), _ -> new ArrayList<>()).add(i);
      }
    }
  }

  /** The finding that explains the others, or null if there is none at all. */
  @Nullable TraceFinding cause() {
    for (Weight weight : Weight.values()) {
      TraceFinding cause =
          switch (weight) {
            case ABSENCE -> endOfChain();
            case CYCLE -> deadlock();
            default -> findings.stream().filter(f -> f.weight() == weight).findFirst().orElse(null);
          };
      if (cause != null) {
        return cause;
      }
    }
    return findings.isEmpty() ? null : findings.getFirst();
  }

  /** A wait for ranks that wait for nobody, best one that is for such ranks only. */
  private @Nullable TraceFinding endOfChain() {
    TraceFinding partial = null;
    for (TraceFinding finding : findings) {
      List<Integer> free = finding.culprits().stream().filter(r -> !waits.containsKey(r)).toList();
      if (finding.weight() != Weight.ABSENCE || free.isEmpty()) {
        continue;
      }
      if (free.size() == finding.culprits().size()) {
        return finding;
      }
      if (partial == null) {
        partial =
            new TraceFinding(
                finding.verdict(),
                finding.weight(),
                free,
                false,
                finding.sequence(),
                finding.parts(),
                finding.summary()
                    + " All but "
                    + TracePhrases.ranks(free)
                    + " wait in other calls.");
      }
    }
    return partial;
  }

  private @Nullable TraceFinding deadlock() {
    List<Integer> cycle =
        new WaitGraph<Integer>(this::awaitedRanks, (rank, _) -> waits.getOrDefault(rank, List.of()))
            .firstCycle(IntStream.range(0, findings.size()).boxed().toList());
    return cycle.isEmpty() ? null : describeCycle(cycle.stream().map(findings::get).toList());
  }

  private List<Integer> awaitedRanks(int index) {
    TraceFinding finding = findings.get(index);
    return finding.weight() == Weight.ABSENCE ? finding.culprits() : List.of();
  }

  /** The fewest ranks that wait together are taken to have called in the wrong order. */
  private static TraceFinding describeCycle(List<TraceFinding> cycle) {
    List<TraceFinding> bySize =
        cycle.stream().sorted(Comparator.comparingInt(f -> -f.waiting().size())).toList();
    TraceFinding most = bySize.getFirst();
    int fewest = bySize.getLast().waiting().size();
    List<TraceFinding> odd = bySize.stream().filter(f -> f.waiting().size() == fewest).toList();
    List<Integer> culprits =
        TracePhrases.ranksOf(odd.stream().flatMap(f -> f.waiting().stream()).toList());
    List<String> links = cycle.stream().map(RootCause::describeWait).toList();
    return new TraceFinding(
        cycle.stream().allMatch(TraceFinding::isP2p)
            ? Verdict.UNMATCHED_SEND_RECV
            : Verdict.DEADLOCK,
        Weight.CYCLE,
        culprits,
        odd.size() > 1 && culprits.size() > 1,
        most.sequence(),
        most.parts(),
        "Ranks wait for each other: " + TracePhrases.some(links, "; ") + ".");
  }

  private static String describeWait(TraceFinding finding) {
    return "%s in %s for %s"
        .formatted(
            TracePhrases.who(finding.waiting()),
            TracePhrases.call(finding.parts().getFirst().call()),
            TracePhrases.ranks(finding.culprits()));
  }
}
