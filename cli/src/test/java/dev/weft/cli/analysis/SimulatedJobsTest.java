package dev.weft.cli.analysis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.cli.analysis.SimulatedJob.Fault;
import dev.weft.cli.analysis.SimulatedJob.Meeting;
import dev.weft.cli.analysis.SimulatedJob.Rank;
import dev.weft.cli.analysis.SimulatedJob.Work;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Holds the analyzer to what really happened in simulated jobs. Which faults the dumps must show is
 * decided from the simulator's own state, with no code of the analyzer. The properties {@code
 * weft.simulation.seed} and {@code weft.simulation.jobs} choose other jobs.
 */
class SimulatedJobsTest {
  private static final class Score {
    int struck;
    int shown;
    int found;
  }

  private final Map<Fault, Score> scores = new EnumMap<>(Fault.class);
  private final List<String> errors = new ArrayList<>();
  private int healthy;
  private int ties;

  @Test
  void aSampleOfJobs() {
    run(150);
  }

  @Test
  @Tag("slow")
  void thousandsOfJobs() {
    run(Integer.getInteger("weft.simulation.jobs", 2_000));
  }

  private void run(int jobs) {
    int first = Integer.getInteger("weft.simulation.seed", 0);
    for (int seed = first; seed < first + jobs; seed++) {
      check(seed, new SimulatedJob(seed));
    }
    System.out.printf("%s jobs, %s healthy, %s ties%n", jobs, healthy, ties);
    scores.forEach(
        (fault, score) ->
            System.out.printf(
                "%s: %s struck, %s surely shown by the dumps, %s found%n",
                fault, score.struck, score.shown, score.found));
    assertThat(errors).isEmpty();
    assertThat(healthy).isGreaterThan(jobs / 8);
    assertThat(scores).hasSize(4).allSatisfy((_, score) -> assertThat(score.shown).isPositive());
  }

  private void check(int seed, SimulatedJob job) {
    TraceReport report = Analyzer.analyze(job.dumps());
    String context =
        "seed %s (%s, %s): %s".formatted(seed, job.program, job.options, report.summary());
    if (job.ranks.stream().allMatch(rank -> rank.fault == Fault.NONE)) {
      healthy++;
      assertThat(job.hasFinished()).as(context).isTrue();
      if (!report.isHealthy()) {
        errors.add("not healthy, " + context);
      }
      return;
    }
    // A tie names no culprit. It says that one side of a dispute is at fault.
    List<Integer> named = report.isTie() ? List.of() : report.culprits();
    for (Cause cause : report.causes()) {
      ties += cause.isTie() ? 1 : 0;
      if (cause.isTie() && cause.culprits().stream().allMatch(r -> isInnocent(job, r))) {
        errors.add("a tie of innocent ranks, " + context);
      }
    }
    for (Rank rank : job.ranks) {
      boolean isNamed = named.contains(rank.recorder.rank);
      if (rank.fault == Fault.NONE) {
        if (isNamed) {
          errors.add("innocent rank " + rank.recorder.rank + " is named, " + context);
        }
        continue;
      }
      Score score = scores.computeIfAbsent(rank.fault, _ -> new Score());
      boolean isShown = isSurelyShown(job, rank);
      score.struck++;
      score.shown += isShown ? 1 : 0;
      score.found += isNamed ? 1 : 0;
      if (isShown && !isNamed) {
        errors.add(rank.fault + " of rank " + rank.recorder.rank + " is missed, " + context);
      }
    }
  }

  /** Whether a sound rank's dump holds a call that sets this rank apart from every innocent one. */
  private static boolean isSurelyShown(SimulatedJob job, Rank rank) {
    int own = rank.recorder.rank;
    if (!job.options.listsMembers()) {
      return false;
    }
    return switch (rank.fault) {
      case NONE -> false;
      case DEAD_PROCESS -> isAwaited(job, meeting -> meeting.ranks.contains(own));
      case FROZEN_HOST ->
          rank.works.stream().allMatch(Work::hasEnded)
              && isAwaited(job, m -> m.ranks.contains(own) && !m.works.containsKey(own));
      case FAILED_DEVICE ->
          isAwaited(job, _ -> true)
              && rank.works.stream().anyMatch(work -> showsFailedDevice(job, rank, work));
      case WRONG_SIZE ->
          rank.works.stream()
              .flatMap(work -> work.meetings().stream())
              .anyMatch(meeting -> isOutvoted(job, meeting, own));
    };
  }

  private static boolean isAwaited(SimulatedJob job, Predicate<Meeting> wanted) {
    return job.ranks.stream()
        .filter(rank -> rank.fault == Fault.NONE)
        .flatMap(rank -> listed(job, rank))
        .filter(work -> !work.hasEnded())
        .flatMap(work -> work.meetings().stream())
        .anyMatch(wanted);
  }

  /** All others have finished a collective that needs everyone, or one has started it in vain. */
  private static boolean showsFailedDevice(SimulatedJob job, Rank rank, Work work) {
    if (rank.recorder.showsEnded(work.progress())
        || !work.call().messages().isEmpty()
        || !rank.recorder.holds(work.progress(), 0, job.options)) {
      return false;
    }
    Meeting meeting = work.meetings().getFirst();
    List<Integer> others = meeting.ranks.stream().filter(r -> r != rank.recorder.rank).toList();
    boolean needsAll = !List.of("broadcast", "all_to_all").contains(work.call().operation());
    boolean isEndedByAll =
        others.stream()
            .allMatch(
                r ->
                    isInnocent(job, r)
                        && meeting.works.containsKey(r)
                        && meeting.works.get(r).hasEnded());
    boolean isFirst =
        rank.recorder.holds(work.progress(), 1, job.options)
            && rank.works.subList(0, rank.works.indexOf(work)).stream()
                .allMatch(earlier -> rank.recorder.showsEnded(earlier.progress()));
    boolean isRunningElsewhere =
        others.stream()
            .anyMatch(
                r ->
                    isInnocent(job, r)
                        && isAsItHung(job, r)
                        && meeting.hasStartedOn(r)
                        && !meeting.works.get(r).hasEnded()
                        && isListed(job, meeting, r));
    boolean showsStart = work.progress().startedAt < rank.recorder.blindSince;
    // A dump without finished calls has only its status, which must be plainly of this group.
    boolean isEndVisible =
        others.stream().allMatch(r -> !job.options.activeOnly() && isListed(job, meeting, r))
            || (others.stream().allMatch(r -> isAsItHung(job, r))
                && !job.program.hashesNames
                && !work.call().team().description().equals("pipeline"));
    return (needsAll && isEndedByAll && isEndVisible)
        || (job.options.timing() && isFirst && isRunningElsewhere && !showsStart);
  }

  private static boolean isOutvoted(SimulatedJob job, Meeting meeting, int own) {
    return meeting.hasWrongSize
        && job.ranks.stream().filter(rank -> rank.fault == Fault.WRONG_SIZE).count() == 1
        && isListed(job, meeting, own)
        && meeting.ranks.stream()
                .filter(r -> isInnocent(job, r) && isListed(job, meeting, r))
                .count()
            > 1;
  }

  private static boolean isListed(SimulatedJob job, Meeting meeting, int rank) {
    Work work = meeting.works.get(rank);
    return work != null && job.ranks.get(rank).recorder.holds(work.progress(), 0, job.options);
  }

  /** The calls that a rank's ring still holds, with all members of their batches. */
  private static Stream<Work> listed(SimulatedJob job, Rank rank) {
    return rank.works.stream()
        .filter(work -> rank.recorder.holds(work.progress(), work.meetings().size(), job.options));
  }

  /** Once a rank has dealt with a timeout, its status and its starts prove nothing. */
  private static boolean isAsItHung(SimulatedJob job, int rank) {
    return job.ranks.get(rank).recorder.timeouts == NcclRecorder.Timeouts.UNHANDLED;
  }

  private static boolean isInnocent(SimulatedJob job, int rank) {
    return job.ranks.get(rank).fault == Fault.NONE;
  }
}
