package dev.weft.cli.analysis;

import static java.util.stream.Collectors.toSet;

import dev.weft.cli.analysis.TraceFinding.Weight;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.Dump;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;

/** Reaches one verdict on a job's dumps. */
public final class Analyzer {
  private Analyzer() {}

  public static TraceReport analyze(DumpSet set) {
    Set<Integer> dumped = set.dumps().stream().map(Dump::rank).collect(toSet());
    List<Integer> withoutDump =
        IntStream.range(0, set.worldSize()).filter(r -> !dumped.contains(r)).boxed().toList();
    List<GroupView> groups = GroupView.of(set);
    List<TraceFinding> findings = new ArrayList<>();
    for (GroupView group : groups) {
      TraceFinding finding = new CollectiveCheck(set, group, withoutDump).run();
      if (finding != null) {
        findings.add(finding);
      }
      findings.addAll(new MessageCheck(group).run());
    }
    List<TraceFinding> current = findings.stream().filter(Analyzer::isCurrent).toList();
    TraceFinding cause = new RootCause(current.isEmpty() ? findings : current).cause();
    if (!withoutDump.isEmpty() && (cause == null || cause.weight() == Weight.LOOSE_END)) {
      cause = noDump(groups, withoutDump);
    }
    TraceFinding verdict = Objects.requireNonNullElseGet(cause, () -> healthy(set));
    List<String> others =
        findings.stream()
            .map(TraceFinding::summary)
            .filter(summary -> !verdict.summary().startsWith(summary))
            .toList();
    return new TraceReport(
        set, verdict, others, withoutDump, Stragglers.find(groups), notes(set, verdict));
  }

  private static boolean isCurrent(TraceFinding finding) {
    return finding.weight() != Weight.LOOSE_END && !finding.isOvercome();
  }

  private static TraceFinding healthy(DumpSet set) {
    long calls = set.dumps().stream().mapToLong(dump -> dump.calls().size()).sum();
    String summary = "No fault in %s recorded calls of %s ranks.".formatted(calls, set.worldSize());
    return new TraceFinding(
        Verdict.HEALTHY, Weight.LOOSE_END, List.of(), false, 0, List.of(), summary);
  }

  /** gloo retires a call that lost its peer like any other, so the latest one is the suspect. */
  private static TraceFinding noDump(List<GroupView> groups, List<Integer> ranks) {
    List<RankCall> latest =
        groups.stream()
            .filter(group -> !group.rounds.isEmpty() && !group.membersWithoutDump().isEmpty())
            .map(group -> group.rounds.lastEntry().getValue())
            .filter(parts -> parts.getFirst().state() == CallState.RETIRED)
            .max(Comparator.comparingLong(parts -> parts.getFirst().call().createdAt()))
            .orElse(List.of());
    String summary =
        TracePhrases.sentence(
            TracePhrases.ranks(ranks) + " left no dump; the other dumps show no fault");
    long sequence = latest.isEmpty() ? 0 : latest.getFirst().call().sequence();
    return new TraceFinding(
        Verdict.NO_DUMP, Weight.LOOSE_END, ranks, false, sequence, latest, summary);
  }

  private static List<String> notes(DumpSet set, TraceFinding verdict) {
    List<String> notes = new ArrayList<>(set.notes());
    if (!set.isWorldSizeKnown()) {
      notes.add("The dumps do not state the number of ranks; " + set.worldSize() + " is assumed.");
    }
    if (verdict.verdict() == Verdict.MISSING
        && verdict.culprits().size() > verdict.parts().size()) {
      notes.add(
          "Most ranks did not make this call, so it may be a surplus call of "
              + TracePhrases.who(verdict.parts())
              + ".");
    }
    long waited = verdict.waiting().stream().mapToLong(RankCall::waitedNanos).max().orElse(-1);
    if (waited >= 0
        && verdict.weight() != Weight.DISAGREEMENT
        && verdict.waiting().stream().noneMatch(RankCall::isOverdue)) {
      notes.add(
          "The call had waited only "
              + TracePhrases.time(waited)
              + ", so the job may simply be running. Dump it again to be sure.");
    }
    for (Dump dump : set.dumps()) {
      if (dump.origin() != null && !dump.origin().failure().isEmpty()) {
        notes.add("Rank " + dump.rank() + " reported: " + dump.origin().failure());
        break;
      }
    }
    return notes;
  }
}
