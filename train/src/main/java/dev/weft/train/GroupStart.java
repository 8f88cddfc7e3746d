package dev.weft.train;

import dev.weft.Group;
import dev.weft.train.StepVote.Wish;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * What the ranks of each new group do before its first step: they report to each other, decide
 * whether the job can go on, and recover its state.
 */
final class GroupStart {
  /** Long enough for a live rank to learn that it was left out, and to come back. */
  private static final Duration WAIT_FOR_LOST_STATE = Duration.ofSeconds(15);

  enum Outcome {
    READY,
    /** Some ranks were refused, and are leaving. */
    MUST_SHRINK,
    /** A part of the state is missing, which a rank that waits may have. */
    MUST_GROW,
    /** A part is missing, but this rank's run is over, and only a further one would need it. */
    PUT_OFF
  }

  private final ElasticSettings settings;
  private final JobState state;
  private final StepFailures failures;
  private final ElasticCheckpoints checkpoints;
  private final StepCallbacks callbacks;
  private final BooleanSupplier wantsLeave;
  private @Nullable Declaration declaration;
  private long seniority;
  private boolean hasReturned;
  private OptionalLong lostSince = OptionalLong.empty();

  /** A commit that the listeners have not heard of. */
  private CommitId untold = CommitId.NONE;

  // These describe the latest group that became ready.
  private long groupId;
  private long readySince;
  private boolean hasLeaver;

  GroupStart(
      ElasticSettings settings,
      JobState state,
      StepFailures failures,
      ElasticCheckpoints checkpoints,
      StepCallbacks callbacks,
      BooleanSupplier wantsLeave) {
    this.settings = settings;
    this.state = state;
    this.failures = failures;
    this.checkpoints = checkpoints;
    this.callbacks = callbacks;
    this.wantsLeave = wantsLeave;
  }

  long groupId() {
    return groupId;
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - readySince);
  }

  /** Whether a member wants to leave at once, so that the group makes no step. */
  boolean hasLeaver() {
    return hasLeaver;
  }

  void noteReturn() {
    hasReturned = true;
  }

  /** Every rank of the group calls it. */
  Outcome run(Group group, long steps, boolean isRunOver) {
    if (declaration == null) {
      declaration = new Declaration(settings, state);
    }
    List<MemberReport> reports = report(steps, declaration).exchange(group);
    if (!declaration.check(group, reports)) {
      return Outcome.MUST_SHRINK;
    }
    state.progress = progressOf(reports);
    if (StateRecovery.settlePrepared(state, reports.get(group.rank()), reports)) {
      untold = state.committed();
    }
    requireCanGoOn(group, reports);
    StateRecovery recovery = new StateRecovery(group, state, reports, settings.shardCopies);
    if (recovery.isBehind()) {
      if (isRunOver) {
        state.restoreLocally();
        return Outcome.PUT_OFF;
      } else if (awaitNewcomers(group)) {
        return Outcome.MUST_GROW;
      }
    }
    recovery.run(checkpoints);

    groupId = reports.getFirst().random();
    readySince = System.nanoTime();
    hasLeaver = reports.stream().anyMatch(MemberReport::isLeaving);
    seniority++;
    hasReturned = false;
    lostSince = OptionalLong.empty();
    if (untold.equals(state.committed())) {
      untold = CommitId.NONE;
      callbacks.committed(state.committed().step());
    }
    return Outcome.READY;
  }

  /** A rank that returns may have committed a step that the members have undone since. */
  private static JobProgress progressOf(List<MemberReport> reports) {
    boolean hasMember =
        reports.stream().anyMatch(each -> !each.hasReturned() && each.committed().exists());
    return reports.stream()
        .filter(each -> !(hasMember && each.hasReturned()))
        .map(MemberReport::progress)
        .reduce(JobProgress.NONE, JobProgress::merge);
  }

  private void requireCanGoOn(Group group, List<MemberReport> reports) {
    if (reports.stream().anyMatch(MemberReport::isExhausted)) {
      throw new JobEnd(failures.verdict(reports, group.worldRanks()));
    } else if (group.size() > settings.maxSize) {
      throw new JobEnd(
          new IllegalArgumentException(
              "the job was started with %s ranks, but its maxSize is %s; start the others later"
                  .formatted(group.size(), settings.maxSize)));
    }
  }

  /** Ranks that were only cut off or paused still have their state, and come back with it. */
  private boolean awaitNewcomers(Group group) {
    long since = lostSince.orElse(System.nanoTime());
    lostSince = OptionalLong.of(since);
    StepVote vote = new StepVote();
    do {
      StepVote.pause();
      Duration waited = Duration.ofNanos(System.nanoTime() - since);
      vote.put(Wish.GROW, group.newcomers() > 0 && group.size() < settings.maxSize);
      vote.put(
          Wish.STOP_WAITING,
          waited.compareTo(WAIT_FOR_LOST_STATE) > 0
              || waited.compareTo(settings.patience) > 0
              || wantsLeave.getAsBoolean()
              || Thread.currentThread().isInterrupted());
      vote.cast(group, 0);
    } while (!vote.hasAny());
    return !vote.has(Wish.STOP_WAITING);
  }

  private MemberReport report(long steps, Declaration declared) {
    return new MemberReport(
        ThreadLocalRandom.current().nextLong(),
        seniority,
        declared.checksum,
        steps,
        state.committed(),
        state.prepared(),
        state.progress.reachedAt(state.committed().step()),
        hasReturned,
        wantsLeave.getAsBoolean(),
        failures.isExhausted(),
        failures.ownText());
  }
}
