package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.RecordedVerdict;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Brings in what a Weft job itself concluded when it failed. Its ranks could ask each other, so
 * their verdict stands where dumps are lacking, as when hosts share no folder.
 */
final class ReportedFailure {
  /** Comes before the text of the failure in a summary. */
  static final String QUOTE = "The job itself found: ";

  private ReportedFailure() {}

  /** The causes that the calls show, or the job's own verdict where that is better informed. */
  static List<TraceFinding> prefer(JobCalls job, List<TraceFinding> shown) {
    RankLog witness = firstToFail(job);
    if (witness == null) {
      return shown;
    }
    Set<Integer> reported = new TreeSet<>(origin(witness).verdict().culprits());
    Set<Integer> named = new TreeSet<>();
    shown.forEach(cause -> named.addAll(cause.culprits()));
    boolean lacksDumps =
        !reported.containsAll(job.lost())
            || job.withoutDump.stream().anyMatch(r -> reported.contains(r) && !named.contains(r));
    boolean isBetter = named.isEmpty() || lacksDumps;
    return isBetter && !named.equals(reported)
        ? List.of(describe(witness, List.copyOf(reported), shown))
        : shown;
  }

  private static @Nullable RankLog firstToFail(JobCalls job) {
    return job.logs.values().stream()
        .filter(log -> log.dump.origin() != null && !job.activity.isEndedBySignal())
        .filter(log -> !origin(log).verdict().kind().isEmpty())
        .filter(log -> !log.wentOnAfter(origin(log).failedAt()))
        .min(Comparator.comparingLong(log -> origin(log).failedAt()))
        .orElse(null);
  }

  private static TraceFinding describe(
      RankLog witness, List<Integer> culprits, List<TraceFinding> shown) {
    DumpOrigin origin = origin(witness);
    List<RankCall> parts =
        witness.unfinished.reversed().stream()
            .filter(part -> part.gaveUpAt() != 0)
            .limit(1)
            .toList();
    boolean isP2p = !parts.isEmpty() && parts.getFirst().isP2p();
    String kind = origin.verdict().kind();
    Verdict verdict =
        switch (kind) {
          case "gone", "silent" -> Verdict.NO_DUMP;
          case "link_broken", "stuck" -> Verdict.ALL_STUCK;
          case "mismatch" ->
              shown.stream()
                  .filter(cause -> cause.evidence() == Evidence.ARGUMENTS_DIFFER)
                  .map(TraceFinding::verdict)
                  .findFirst()
                  .orElse(Verdict.OP_MISMATCH);
          default -> Absences.verdict(isP2p);
        };
    boolean hasLeft = kind.equals(RecordedVerdict.LEFT) && !culprits.isEmpty();
    String summary =
        (hasLeft ? TracePhrases.sentence(TracePhrases.ranks(culprits) + " left early") + " " : "")
            + QUOTE
            + origin.failure();
    return new TraceFinding(
        verdict,
        hasLeft ? Evidence.LEFT_EARLY : Evidence.REPORTED,
        culprits,
        false,
        parts.isEmpty() ? 0 : parts.getFirst().call().sequence(),
        parts,
        summary);
  }

  private static DumpOrigin origin(RankLog log) {
    return Objects.requireNonNull(log.dump.origin());
  }
}
