package dev.weft.cli.analysis;

import dev.weft.cli.analysis.Stragglers.Straggler;
import dev.weft.cli.dump.DumpSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;

/** Finds the causes of a job's hang or failure in its dumps. */
public final class Analyzer {
  private final JobCalls job;
  private final Observations seen = new Observations();
  private final List<Straggler> stragglers = new ArrayList<>();

  private Analyzer(DumpSet set) {
    job = new JobCalls(set);
    for (GroupCalls group : job.groups) {
      new CollectiveCheck(job, group, seen).run();
      stragglers.addAll(Stragglers.find(group, new MessageCheck(job, group, seen).run()));
    }
    stragglers.sort(Comparator.comparingLong(Straggler::costNanos).reversed());
  }

  public static TraceReport analyze(DumpSet set) {
    return new Analyzer(set).report();
  }

  private TraceReport report() {
    List<TraceFinding> mismatches =
        seen.mismatches.stream().filter(found -> !RankCall.isOvercome(found.waiting())).toList();
    List<Stall> stalls =
        seen.stalls.stream().filter(stall -> !RankCall.isOvercome(stall.waiting)).toList();
    List<TraceFinding> causes = currentCauses(mismatches, stalls);
    if (causes.isEmpty()
        && mismatches.size() + stalls.size() < seen.mismatches.size() + seen.stalls.size()) {
      stalls = seen.stalls;
      causes = new RootCauses(job, seen.mismatches, stalls).find(Stall::hasTimedOut);
      if (causes.isEmpty()) {
        causes = new RootCauses(job, seen.mismatches, stalls).find(this::isUnusual);
      }
    }
    if (causes.isEmpty() && !job.lost().isEmpty()) {
      causes = List.of(Absences.noDump(job.groups, job.lost()));
    }
    if (causes.isEmpty()) {
      causes =
          seen.looseEnds.stream().min(Comparator.comparingLong(TraceFinding::began)).stream()
              .toList();
    }
    StallSurvey survey = new StallSurvey(job, causes, stalls);
    return new TraceReport(
        job,
        causes,
        survey,
        stragglers,
        TraceNotes.of(job, causes, seen.stalls, !stragglers.isEmpty()));
  }

  /** A call that another failure cut short says little, so it counts only if nothing else does. */
  private List<TraceFinding> currentCauses(List<TraceFinding> mismatches, List<Stall> stalls) {
    Predicate<Stall> hasWaitedOut = stall -> isUnusual(stall) && !stall.isCutShort();
    List<TraceFinding> causes =
        ReportedFailure.prefer(job, new RootCauses(job, mismatches, stalls).find(hasWaitedOut));
    return causes.isEmpty() && stalls.stream().anyMatch(Stall::isCutShort)
        ? new RootCauses(job, mismatches, stalls).find(this::isUnusual)
        : causes;
  }

  private boolean isUnusual(Stall stall) {
    return !job.activity.isOrdinary(stall);
  }
}
