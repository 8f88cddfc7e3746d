package dev.weft.train;

import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.train.StepVote.Wish;
import java.lang.System.Logger.Level;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Takes one rank of an elastic job through its steps, and through each change of members. */
final class StepLoop implements AutoCloseable {
  static final System.Logger LOG = System.getLogger("dev.weft");

  private static final Duration WAITING_POLL = Duration.ofMillis(20);
  private static final Duration TIME_TO_EXIT = Duration.ofSeconds(2);

  /** What this rank does next. */
  private enum Next {
    SHRINK,
    GROW,
    RECOVER,
    STEP
  }

  private final ElasticSettings settings;
  private final JobMembership membership;
  private final JobState state;
  private final StepCallbacks callbacks;
  private final ElasticCheckpoints checkpoints;
  private final StepFailures failures;
  private final StepVote vote = new StepVote();
  private final AtomicBoolean wantsCommit = new AtomicBoolean();
  private volatile boolean wantsStop;
  private volatile boolean wantsLeave;
  private volatile long step;

  private Next next = Next.RECOVER;
  private JobProgress progress = JobProgress.NONE;
  private @Nullable Declaration declaration;
  private @Nullable TerminationSignal signal;
  private long seniority;
  private boolean hasReturned;

  /** A commit that the listeners have not heard of. */
  private CommitId untold = CommitId.NONE;

  // These belong to the current group.
  private Group calls;
  private long groupId;
  private long formedAt;
  private boolean someoneLeaves;

  StepLoop(
      ElasticSettings settings, JobMembership membership, JobState state, StepCallbacks callbacks) {
    this.settings = settings;
    this.membership = membership;
    this.state = state;
    this.callbacks = callbacks;
    checkpoints = new ElasticCheckpoints(settings, state);
    failures = new StepFailures(settings);
    calls = membership.group();
  }

  long step() {
    return step;
  }

  void requestCommit() {
    wantsCommit.set(true);
  }

  void requestStop() {
    wantsStop = true;
  }

  void requestLeave() {
    wantsLeave = true;
  }

  /** If it throws, this rank has left the job. */
  <E extends Exception> void run(long steps, Elastic.Step<E> body) throws E {
    watchSignal();
    Throwable reason;
    try {
      requireUnchanged();
      runToEnd(steps, body);
      return;
    } catch (JobEnd end) {
      reason = end.reason;
      close();
      state.restoreLocally();
      step = Math.max(0, state.committed().step());
    } finally {
      Objects.requireNonNull(signal).close();
    }
    if (signal.wasReceived()) {
      awaitExit();
    }
    throw StepLoop.<E>asThrown(reason);
  }

  @Override
  public void close() {
    try (checkpoints;
        membership) {
      callbacks.endGroup();
    }
  }

  private void runToEnd(long steps, Elastic.Step<?> body) {
    while (true) {
      try {
        if (advance(steps, body)) {
          return;
        }
      } catch (JobEnd end) {
        throw end;
      } catch (Throwable failure) {
        noteFailure(failure);
      }
    }
  }

  /** Does the next thing, and returns whether the run is over. */
  private boolean advance(long steps, Elastic.Step<?> body) throws Exception {
    long end = Math.min(steps, progress.stopAt());
    if (next == Next.RECOVER) {
      recover(steps);
    } else if (next == Next.SHRINK) {
      return regroup(step >= end && progress.finished() == step);
    } else if (step >= end) {
      finish(end);
      return true;
    } else if (next == Next.GROW) {
      regroup(false);
    } else {
      makeStep(steps, end, body);
    }
    return false;
  }

  private void makeStep(long steps, long end, Elastic.Step<?> body) throws Exception {
    Group group = membership.group();
    if (step == state.committed().step() && checkpoints.isDue(step, progress.saved())) {
      checkpoints.begin(calls);
      progress = progress.savedAt(step);
    }
    boolean isTooSmall = group.size() < settings.minSize;
    if (Thread.currentThread().isInterrupted()) {
      throw new GroupAbortedException(
          "this rank was interrupted", List.of(group.worldRanks().get(group.rank())));
    } else if (isTooSmall) {
      LockSupport.parkNanos(WAITING_POLL.toNanos());
    } else if (!someoneLeaves) {
      state.markDirty();
      long current = step;
      callbacks.beforeStep(group, current, state.committed().size());
      body.run(group, current);
      step = current + 1;
    }

    boolean isUncommitted = step > state.committed().step();
    boolean isDue =
        isUncommitted
            && (step % settings.commitEvery == 0
                || step >= end
                || checkpoints.isDue(step, progress.saved()));
    if (isDue) {
      state.prepare(calls, new CommitId(groupId, step, group.size()));
    }
    castVote(steps, isTooSmall);
    if (vote.has(Wish.STOP)) {
      progress = progress.stoppedAt(step);
    }
    if (isUncommitted && !isDue && vote.hasAny()) {
      state.prepare(calls, new CommitId(groupId, step, group.size()));
      calls.barrier();
      isDue = true;
    }
    if (isDue) {
      state.commitPrepared();
      failures.clear();
      callbacks.committed(step);
    }

    if (vote.has(Wish.LEAVE)) {
      letLeave();
    } else if (vote.has(Wish.STOP_WAITING)) {
      throw giveUpWaiting();
    } else if (vote.has(Wish.GROW)) {
      next = Next.GROW;
    }
  }

  private void castVote(long steps, boolean isTooSmall) {
    Group group = membership.group();
    vote.put(Wish.COMMIT, wantsCommit.getAndSet(false));
    vote.put(Wish.STOP, wantsStop);
    vote.put(Wish.LEAVE, wantsLeave);
    vote.put(Wish.GROW, group.newcomers() > 0 && group.size() < settings.maxSize);
    vote.put(
        Wish.STOP_WAITING,
        isTooSmall
            && Duration.ofNanos(System.nanoTime() - formedAt).compareTo(settings.patience) > 0);
    if (!vote.cast(calls, steps)) {
      // The next group finds out who is to be refused.
      throw new ReplicaMismatchException(
          "the ranks passed different numbers of steps to run()", List.of());
    }
  }

  private void letLeave() {
    byte[] leaves = new byte[calls.size()];
    calls.allGather(
        MemorySegment.ofArray(new byte[] {(byte) (wantsLeave ? 1 : 0)}),
        MemorySegment.ofArray(leaves));
    List<Integer> staying =
        IntStream.range(0, leaves.length).filter(rank -> leaves[rank] == 0).boxed().toList();
    if (staying.size() < settings.minSize) {
      checkpoints.complete(calls);
      progress = progress.savedAt(step);
    }
    callbacks.endGroup();
    if (!staying.isEmpty()) {
      new StateRecovery(calls, state, settings.shardCopies).handOver(staying);
    }
    if (!staying.contains(calls.rank())) {
      throw new JobEnd(new JobLeftException(step));
    }
    next = Next.SHRINK;
  }

  private JobEnd giveUpWaiting() {
    checkpoints.complete(calls);
    return new JobEnd(
        new WeftTimeoutException(
            "the job has had %s of at least %s ranks for %s s; start more ranks, or change minSize()"
                .formatted(calls.size(), settings.minSize, settings.patience.toMillis() / 1e3),
            List.of()));
  }

  /**
   * No member may return while another could still need it to recover. One that gets through the
   * first barrier knows that all have committed, and one that gets through both, that all know.
   */
  private void finish(long end) {
    if (step == end && progress.finished() < step) {
      checkpoints.complete(calls);
      calls.barrier();
      progress = progress.savedAt(step).finishedAt(step);
      calls.barrier();
    }
  }

  private void noteFailure(Throwable failure) {
    if (membership.isClosed()) {
      throw new JobEnd(new IllegalStateException("the job was closed during run()", failure));
    } else if (failure instanceof InterruptedException || Thread.currentThread().isInterrupted()) {
      throw new JobEnd(failure);
    }
    Group group = membership.group();
    failures.add(failure, step, group.size());
    if (StepFailures.isOwn(failure)) {
      group.abort();
    }
    LOG.log(Level.WARNING, "Weft goes back to the last commit, after " + failure);
    next = Next.SHRINK;
  }

  /**
   * Forms the next group, or joins the job again if this rank is left out.
   *
   * @param isRunOver whether this rank takes part only because others may need it
   * @return whether the run returns with no group, which the next one will then look for
   */
  private boolean regroup(boolean isRunOver) {
    callbacks.endGroup();
    try {
      if (membership.isMember()) {
        membership.replace(next == Next.GROW ? old -> old.grow(settings.maxSize) : Group::shrink);
      }
    } catch (WeftException leftOut) {
      if (!membership.canReturn || Thread.currentThread().isInterrupted()) {
        throw new JobEnd(leftOut);
      }
      LOG.log(Level.WARNING, "Weft joins the job again as a newcomer: " + leftOut.getMessage());
    } catch (RuntimeException | Error e) {
      throw new JobEnd(e);
    }
    if (!membership.isMember()) {
      next = Next.SHRINK;
      if (isRunOver) {
        state.restoreLocally();
        return true;
      }
      joinAgain();
    }
    failures.goOnWith(membership.group().size());
    next = Next.RECOVER;
    return false;
  }

  private void joinAgain() {
    if (wantsLeave) {
      throw new JobEnd(new JobLeftException(Math.max(0, state.committed().step())));
    } else if (membership.isClosed()) {
      throw new JobEnd(new IllegalStateException("the job was closed during run()"));
    }
    // A rank that is no member has nothing to finish, so SIGTERM ends it at once.
    Objects.requireNonNull(signal).close();
    try {
      membership.joinAgain();
    } catch (RuntimeException | Error e) {
      throw new JobEnd(e);
    }
    watchSignal();
    hasReturned = true;
    failures.clear();
  }

  private void recover(long steps) {
    calls = membership.group().labelled("Elastic");
    if (declaration == null) {
      declaration = new Declaration(settings, state);
    }
    List<MemberReport> reports = report(steps, declaration).exchange(calls);
    if (!declaration.check(calls, reports)) {
      next = Next.SHRINK;
      return;
    }
    progress = reports.stream().map(MemberReport::progress).reduce(progress, JobProgress::merge);
    StateRecovery recovery = new StateRecovery(calls, state, settings.shardCopies);
    if (recovery.settlePrepared(reports)) {
      untold = state.committed();
    }
    if (reports.stream().anyMatch(MemberReport::isExhausted)) {
      throw new JobEnd(failures.verdict(reports, calls.worldRanks()));
    } else if (calls.size() > settings.maxSize) {
      throw new JobEnd(
          new IllegalArgumentException(
              "the job was started with %s ranks, but its maxSize is %s; start the others later"
                  .formatted(calls.size(), settings.maxSize)));
    }
    boolean loaded = recovery.run(reports, progress.reached(), checkpoints);

    step = state.committed().step();
    progress = loaded ? progress.resumedAt(step).savedAt(step) : progress.resumedAt(step);
    groupId = reports.getFirst().random();
    formedAt = System.nanoTime();
    someoneLeaves = reports.stream().anyMatch(MemberReport::isLeaving);
    seniority++;
    hasReturned = false;
    next = Next.STEP;
    LOG.log(Level.DEBUG, () -> "Weft goes on at step " + step + " in " + membership.group());
    if (untold.equals(state.committed())) {
      untold = CommitId.NONE;
      callbacks.committed(step);
    }
  }

  private MemberReport report(long steps, Declaration declared) {
    return new MemberReport(
        ThreadLocalRandom.current().nextLong(),
        seniority,
        declared.checksum,
        steps,
        state.committed(),
        state.prepared(),
        progress.reachedAt(state.committed().step()),
        hasReturned,
        wantsLeave,
        failures.isExhausted(),
        failures.ownText());
  }

  /** A newcomer would not make such a change, or would make it again. */
  private void requireUnchanged() {
    String changed = state.committed().exists() ? state.firstChanged() : null;
    if (changed != null) {
      state.markDirty();
      throw new JobEnd(
          new IllegalStateException(
              "the state '" + changed + "' was changed between two runs; change it in a step"));
    }
  }

  private void watchSignal() {
    signal = TerminationSignal.watch(this::requestLeave, settings.leaveWithin);
  }

  /** The signal is ending the JVM, and the program would otherwise report an error meanwhile. */
  private static void awaitExit() {
    try {
      Thread.sleep(TIME_TO_EXIT);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  private static <E extends Exception> E asThrown(Throwable reason) {
    if (reason instanceof Error error) {
      throw error;
    }
    // Only the body throws checked exceptions.
    return (E) reason;
  }
}
