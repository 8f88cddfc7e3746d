package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.DumpOrigin;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Says what limits a verdict, and what else is worth a look. */
final class TraceNotes {
  private final JobCalls job;
  private final List<TraceFinding> causes;
  private final Set<Integer> culprits = new HashSet<>();
  private final List<String> notes;

  private TraceNotes(JobCalls job, List<TraceFinding> causes) {
    this.job = job;
    this.causes = causes;
    causes.forEach(cause -> culprits.addAll(cause.culprits()));
    notes = new ArrayList<>(job.set.notes());
  }

  static List<String> of(
      JobCalls job, List<TraceFinding> causes, List<Stall> stalls, boolean hasStragglers) {
    TraceNotes notes = new TraceNotes(job, causes);
    notes.onDumps();
    notes.onLackingDumps();
    if (causes.isEmpty()) {
      notes.onCallsInFlight(stalls);
    } else {
      notes.onFirstCause(causes.getFirst());
      notes.onHostsThatStoppedEarly(stalls);
    }
    if (hasStragglers && job.set.dumps().getFirst().origin() == null) {
      notes.notes.add(
          "PyTorch's dumps name no hosts, so a rank also seems late if its host's clock is ahead.");
    }
    notes.onFailure();
    return notes.notes;
  }

  private void onDumps() {
    if (!job.set.isWorldSizeKnown()) {
      notes.add(
          "The dumps do not state the number of ranks; " + job.set.worldSize() + " is assumed.");
    }
    List<Integer> unknown =
        job.logs.values().stream().filter(log -> log.unknownStates > 0).map(RankLog::rank).toList();
    if (!unknown.isEmpty()) {
      notes.add(
          "Some entries of %s have an unknown state. They count as made, with an unknown outcome."
              .formatted(TracePhrases.ranks(unknown)));
    }
    List<Integer> overflowed =
        job.logs.values().stream()
            .filter(RankLog::hasLostUnfinishedCalls)
            .map(RankLog::rank)
            .toList();
    if (!overflowed.isEmpty()) {
      notes.add(
          "Older unfinished calls of %s may have been overwritten. Raise TORCH_FR_BUFFER_SIZE."
              .formatted(TracePhrases.ranks(overflowed)));
    }
  }

  private void onLackingDumps() {
    Set<Integer> lost = new HashSet<>(job.lost());
    List<Integer> spared = job.lost().stream().filter(rank -> !culprits.contains(rank)).toList();
    if (!spared.isEmpty()) {
      notes.add(
          "There is no dump of %s, but nothing shows a fault there."
              .formatted(TracePhrases.ranks(spared)));
    }
    DumpOrigin origin = job.set.dumps().isEmpty() ? null : job.set.dumps().getFirst().origin();
    if (origin != null) {
      List<String> hosts = new ArrayList<>();
      origin
          .members()
          .hosts()
          .forEach(
              (host, ranks) -> {
                if (!ranks.isEmpty() && lost.containsAll(ranks)) {
                  hosts.add(host);
                }
              });
      if (!hosts.isEmpty()) {
        notes.add(
            "No dump comes from %s. If the hosts share no folder, copy theirs into this one."
                .formatted(TracePhrases.some(hosts, ", ")));
      }
    }
  }

  private void onCallsInFlight(List<Stall> stalls) {
    List<RankCall> waiting = stalls.stream().flatMap(stall -> stall.waiting.stream()).toList();
    if (!waiting.isEmpty()) {
      notes.add(
          "Calls of %s were under way, as in a job that is running. If in doubt, dump it again."
              .formatted(TracePhrases.who(waiting)));
    }
    if (!job.activity.dumpedEarly.isEmpty()) {
      notes.add(
          "The job went on after the dumps of %s: their peers finished calls that those dumps lack."
              .formatted(TracePhrases.ranks(List.copyOf(job.activity.dumpedEarly))));
    }
  }

  private void onFirstCause(TraceFinding cause) {
    if (cause.verdict() == Verdict.MISSING
        && cause.evidence() == Evidence.NEVER_CALLED
        && cause.culprits().size() > cause.parts().size()) {
      notes.add(
          "Most ranks did not make this call, so it may be a surplus call of "
              + TracePhrases.who(cause.parts())
              + ".");
    }
    List<RankCall> waiting = cause.waiting();
    long waited = waiting.stream().mapToLong(RankCall::waitedNanos).max().orElse(-1);
    if (waited >= 0
        && cause.evidence() != Evidence.ARGUMENTS_DIFFER
        && waiting.stream().noneMatch(RankCall::isOverdue)) {
      notes.add(
          "The call had waited only "
              + TracePhrases.time(waited)
              + ", so the job may simply be running. Dump it again to be sure.");
    } else if (cause.evidence() == Evidence.NEVER_CALLED
        && !waiting.isEmpty()
        && waiting.stream().allMatch(RankCall::isBeforeTimeoutByFile)) {
      long most =
          waiting.stream()
              .mapToLong(part -> part.dump().fileTime() - part.call().createdAt())
              .max()
              .orElseThrow();
      notes.add(
          "By the times of the files, the call had waited at most %s, which is less than its timeout."
                  .formatted(TracePhrases.time(most))
              + " A rank that is only slow looks the same, so dump the job again to be sure.");
    }
  }

  /**
   * Of the ranks whose devices stand in the same call, a few have queued less than the others. Each
   * may have frozen, but a rank that waits for a result in order to log it looks the same.
   */
  private void onHostsThatStoppedEarly(List<Stall> stalls) {
    List<Integer> early = new ArrayList<>();
    for (Stall stall : stalls) {
      TreeMap<Long, List<Integer>> byQueued = new TreeMap<>();
      for (RankCall part : stall.waiting) {
        RankLog log = part.log();
        if (log.isOnDevice && log.isHead(part.call()) && !culprits.contains(log.rank())) {
          long queued = log.calls.getLast().recordId() - part.call().recordId();
          byQueued.computeIfAbsent(queued, _ -> new ArrayList<>()).add(log.rank());
        }
      }
      Map.Entry<Long, List<Integer>> furthest = byQueued.pollLastEntry();
      List<Integer> behind = byQueued.values().stream().flatMap(List::stream).toList();
      if (furthest != null && furthest.getValue().size() > behind.size()) {
        early.addAll(behind);
      }
    }
    if (!early.isEmpty()) {
      notes.add(
          TracePhrases.sentence(
                  TracePhrases.ranks(early)
                      + " queued fewer calls than ranks that wait in the same call")
              + " That proves no fault, but is worth a look.");
    }
  }

  private void onFailure() {
    if (causes.stream().anyMatch(cause -> cause.summary().contains(ReportedFailure.QUOTE))) {
      return;
    }
    for (RankLog log : job.logs.values()) {
      DumpOrigin origin = log.dump.origin();
      if (origin != null && !origin.failure().isEmpty()) {
        notes.add("Rank " + log.rank() + " reported: " + origin.failure());
        return;
      }
    }
  }
}
