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
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Takes one rank of an elastic job through its steps, and through each change of members. */
final class StepLoop implements AutoCloseable {
  static final System.Logger LOG = System.getLogger("dev.weft");

  private static final Duration TIME_TO_EXIT = Duration.ofSeconds(2);

  private enum Next {
    SHRINK,
    GROW,
    START_GROUP,
    STEP
  }

  private final ElasticSettings settings;
  private final JobMembership membership;
  private final JobState state;
  private final StepCallbacks callbacks;
  private final ElasticCheckpoints checkpoints;
  private final StepFailures failures;
  private final GroupStart start;
  private final StepVote vote = new StepVote();
  private final AtomicBoolean wantsCommit = new AtomicBoolean();

  /** It names a step, since a failure may take the job back to before the request. */
  private final AtomicLong stopAfter = new AtomicLong(Long.MAX_VALUE);

  private volatile boolean wantsLeave;
  private volatile long step;

  /** A step's failure may reach a member in its vote, when it has counted the step already. */
  private long attempted;

  private Next next = Next.START_GROUP;
  private @Nullable TerminationSignal signal;

  /** The current group, with a label that tells this class's calls from the program's. */
  private Group calls;

  private boolean growsBeforeNextStep;

  StepLoop(
      ElasticSettings settings, JobMembership membership, JobState state, StepCallbacks callbacks) {
    this.settings = settings;
    this.membership = membership;
    this.state = state;
    this.callbacks = callbacks;
    checkpoints = new ElasticCheckpoints(settings, state);
    failures = new StepFailures(settings);
    start = new GroupStart(settings, state, failures, checkpoints, callbacks, () -> wantsLeave);
    calls = membership.group();
  }

  long step() {
    return step;
  }

  void requestCommit() {
    wantsCommit.set(true);
  }

  void requestStop() {
    stopAfter.accumulateAndGet(step, Math::min);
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
    for (boolean goesOn = true; goesOn; ) {
      try {
        goesOn = advance(steps, body);
      } catch (JobEnd end) {
        throw end;
      } catch (Throwable failure) {
        noteFailure(failure);
      }
    }
  }

  /** Does the next thing, and returns whether the run goes on. */
  private boolean advance(long steps, Elastic.Step<?> body) throws Exception {
    long end = Math.min(steps, state.progress.stopAt());
    // This rank then takes part in a change only because others may need it.
    boolean isOver = step >= end && state.progress.finished() == step;
    switch (next) {
      case SHRINK, GROW -> {
        regroup();
        if (!membership.isMember()) {
          if (isOver) {
            state.restoreLocally();
            return false;
          }
          joinAgain();
        }
        failures.goOnWith(membership.group().size());
        next = Next.START_GROUP;
      }
      case START_GROUP -> {
        return startGroup(steps, isOver);
      }
      case STEP -> {
        if (step >= end) {
          finish(end);
          return false;
        } else if (growsBeforeNextStep) {
          next = Next.GROW;
        } else {
          makeStep(steps, end, body);
        }
      }
    }
    return true;
  }

  private boolean startGroup(long steps, boolean isOver) {
    calls = membership.group().labelled("Elastic");
    growsBeforeNextStep = false;
    checkpoints.noteNewGroup();
    GroupStart.Outcome outcome = start.run(calls, steps, isOver);
    next =
        switch (outcome) {
          case READY -> Next.STEP;
          case MUST_GROW -> Next.GROW;
          case MUST_SHRINK, PUT_OFF -> Next.SHRINK;
        };
    if (outcome == GroupStart.Outcome.READY) {
      step = state.committed().step();
    }
    return outcome != GroupStart.Outcome.PUT_OFF;
  }

  private void makeStep(long steps, long end, Elastic.Step<?> body) throws Exception {
    Group group = membership.group();
    if (Thread.currentThread().isInterrupted()) {
      throw new GroupAbortedException(
          "this rank was interrupted", List.of(group.worldRanks().get(group.rank())));
    }
    if (step == state.committed().step()) {
      checkpoints.reviewLatest(calls);
      if (checkpoints.isDue(step)) {
        checkpoints.begin(calls);
      }
    }
    boolean isTooSmall = group.size() < settings.minSize;
    if (isTooSmall) {
      StepVote.pause();
    } else if (!start.hasLeaver()) {
      attempted = step;
      state.markDirty();
      callbacks.beforeStep(group, attempted, state.committed().size());
      body.run(group, attempted);
      step = attempted + 1;
    }
    voteAndCommit(steps, end, isTooSmall);
    if (vote.has(Wish.LEAVE)) {
      letLeave();
    } else if (vote.has(Wish.GROW)) {
      growsBeforeNextStep = true;
    } else if (vote.has(Wish.STOP_WAITING)) {
      throw giveUpWaiting();
    }
  }

  private void voteAndCommit(long steps, long end, boolean isTooSmall) {
    boolean isUncommitted = step > state.committed().step();
    boolean isDue =
        isUncommitted
            && (step % settings.commitEvery == 0 || step >= end || checkpoints.isDue(step));
    if (isDue) {
      prepare();
    }
    vote.put(Wish.COMMIT, wantsCommit.getAndSet(false));
    vote.put(Wish.STOP, isTooSmall ? stopAfter.get() < Long.MAX_VALUE : stopAfter.get() < step);
    vote.put(Wish.LEAVE, wantsLeave);
    vote.put(Wish.GROW, calls.newcomers() > 0 && calls.size() < settings.maxSize);
    vote.put(Wish.STOP_WAITING, isTooSmall && start.age().compareTo(settings.patience) > 0);
    if (!vote.cast(calls, steps)) {
      // The next group finds out who is to be refused.
      throw new ReplicaMismatchException(
          "the ranks passed different numbers of steps to run()", List.of());
    }
    if (vote.has(Wish.STOP)) {
      state.progress = state.progress.stoppedAt(step);
    }
    if (isUncommitted && !isDue && vote.hasAny()) {
      prepare();
      calls.barrier();
      isDue = true;
    }
    if (isDue) {
      state.commitPrepared();
      failures.clear();
      callbacks.committed(step);
    }
  }

  private void prepare() {
    state.prepare(calls, new CommitId(start.groupId(), step, calls.size()));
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
    }
    endGroup();
    if (!staying.isEmpty()) {
      StateRecovery.handOver(calls, state, staying, settings.shardCopies);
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
    if (step == end && state.progress.finished() < step) {
      checkpoints.complete(calls);
      calls.barrier();
      state.progress = state.progress.finishedAt(step);
      calls.barrier();
    }
  }

  private void noteFailure(Throwable failure) {
    if (membership.isClosed()) {
      throw closedDuringRun(failure);
    } else if (failure instanceof InterruptedException || Thread.currentThread().isInterrupted()) {
      throw new JobEnd(failure);
    }
    Group group = membership.group();
    failures.add(failure, attempted, group.size());
    if (StepFailures.isOwn(failure)) {
      group.abort();
    }
    LOG.log(Level.WARNING, "Weft goes back to the last commit, after " + failure);
    next = Next.SHRINK;
  }

  /** After this, no call in a subgroup can write to state that is put back or handed over. */
  private void endGroup() {
    callbacks.endGroup();
    membership.group().closeSubgroups();
  }

  /** Forms the next group, unless this rank is left out of it. */
  private void regroup() {
    endGroup();
    try {
      if (membership.isMember()) {
        membership.replace(next == Next.GROW ? old -> old.grow(settings.maxSize) : Group::shrink);
      }
    } catch (RuntimeException | Error e) {
      if (membership.isClosed()) {
        throw closedDuringRun(e);
      } else if (!(e instanceof WeftException)
          || !membership.canReturn
          || Thread.currentThread().isInterrupted()) {
        throw new JobEnd(e);
      }
      LOG.log(Level.WARNING, "Weft joins the job again as a newcomer: " + e.getMessage());
    }
  }

  private void joinAgain() {
    if (wantsLeave) {
      throw new JobEnd(new JobLeftException(Math.max(0, state.committed().step())));
    }
    // A rank that is no member has nothing to finish, so SIGTERM ends it at once.
    Objects.requireNonNull(signal).close();
    try {
      membership.joinAgain();
    } catch (RuntimeException | Error e) {
      throw new JobEnd(e);
    }
    watchSignal();
    start.noteReturn();
    failures.clear();
  }

  private static JobEnd closedDuringRun(Throwable symptom) {
    return new JobEnd(new IllegalStateException("the job was closed during run()", symptom));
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
