package dev.weft.train;

import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;

/**
 * One rank of a training job that goes on when ranks are lost, and takes in their replacements.
 *
 * {@snippet :
 * try (Elastic job = Elastic.join()) {   // the same line in a first start and in a replacement
 *   MemorySegment weights = job.state("weights", bytes);
 *   job.run(steps, (group, step) -> train(group, weights, step));
 * }
 * }
 *
 * <p>A step takes effect once, on every member or on none. After a failure the state goes back to
 * the last <em>commit</em>, the survivors form a new group, and the step is repeated. Newcomers
 * enter between steps, and get the state from the members.
 *
 * <p>All ranks declare the same state and settings, before the first {@link #run}. Any thread may
 * call {@link #commit}, {@link #stop}, {@link #leave}, {@link #group}, {@link #step} and {@link
 * #close}. The other methods are for one thread at a time.
 */
public final class Elastic implements AutoCloseable {
  /**
   * The work of one step.
   *
   * @param <E> the checked exception that it may throw
   */
  @FunctionalInterface
  public interface Step<E extends Exception> {
    /**
     * Makes a step on this member. It may be called again with the same number, after the state has
     * been put back.
     *
     * @param group the members, which is the same object until they change
     * @param step the number of steps before this one
     * @throws E to have all members try the step again, or to end the job if it recurs
     */
    void run(Group group, long step) throws E;
  }

  /**
   * A new group that is about to make its first step.
   *
   * @param group the members
   * @param step the number of that step
   * @param previousSize the size of the group that last changed the state, or at the job's start
   *     this group's
   */
  public record Change(Group group, long step, int previousSize) {}

  private enum Phase {
    DECLARING,
    RUNNING,
    BETWEEN_RUNS,
    ENDED,
    CLOSED
  }

  private final ElasticSettings settings = new ElasticSettings();
  private final StepCallbacks callbacks = new StepCallbacks();
  private final JobMembership membership;
  private final Arena arena;
  private final JobState state;
  private final StepLoop loop;
  private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.DECLARING);

  private Elastic(Supplier<Group> joiner, boolean canReturn) {
    membership = new JobMembership(joiner, canReturn);
    arena = membership.newArena();
    state = new JobState(membership::newArena);
    loop = new StepLoop(settings, membership, state, callbacks);
  }

  /**
   * Joins the job that the launcher's environment describes; see {@link #join(Config)}.
   *
   * @return this rank's part in the job, which the caller closes
   */
  public static Elastic join() {
    return join(Config.builder().build());
  }

  /**
   * Starts a job with the other ranks, or waits until the members of a running job admit this rank,
   * as {@link Weft#join(Config)} does. The members then wait for this rank's {@link #run}, so do
   * slow work, such as loading data, before this call.
   *
   * @param config the settings; what it leaves unset comes from its environment
   * @return this rank's part in the job, which the caller closes
   * @throws WeftException if the job does not form, has ended, or does not admit this rank in time
   */
  public static Elastic join(Config config) {
    Checks.notNull(config, "config");
    // A side channel needs all ranks, so an evicted one would wait in it for ever.
    return new Elastic(() -> Weft.join(config), config.sideChannel().isEmpty());
  }

  /**
   * Joins a job in the caller's own way, for example on an {@linkplain
   * dev.weft.testing.EmulatedFabric#joinElastic emulated fabric}.
   *
   * @param joiner does what {@link Weft#join} does, now and whenever this rank has been evicted
   * @return this rank's part in the job, which the caller closes
   */
  public static Elastic joinWith(Supplier<Group> joiner) {
    return new Elastic(Checks.notNull(joiner, "joiner"), true);
  }

  /**
   * Declares state that is the same on every member. A job starts with what rank 0 has written
   * there before its first {@link #run}. From then on, only steps may change it.
   *
   * @param name a name that no other state has
   * @param bytes the length
   * @return zeroed memory from an arena of the group, which stays in place until {@link #close}
   */
  public MemorySegment state(String name, long bytes) {
    return state(name, DType.U8, bytes);
  }

  /**
   * Does the same as {@link #state(String, long)} for a tensor, which checkpoints store as such.
   *
   * @param name a name that no other state has
   * @param type the type of the elements
   * @param shape the length of each dimension; none for a scalar
   * @return zeroed memory from an arena of the group, which stays in place until {@link #close}
   */
  public MemorySegment state(String name, DType type, long... shape) {
    requireNewState(name);
    long bytes = StateEntry.byteSize(name, type, shape);
    return state(name, arena.allocate(bytes, StateEntry.ALIGNMENT), type, shape);
  }

  /**
   * Declares the caller's own memory as {@linkplain #state(String, long) state}. It is touched only
   * within {@link #run}.
   *
   * @param name a name that no other state has
   * @param memory writable host memory, which may be on the heap
   * @return the same memory
   */
  public MemorySegment state(String name, MemorySegment memory) {
    return state(name, memory, DType.U8, Checks.notNull(memory, "memory").byteSize());
  }

  /**
   * Does the same as {@link #state(String, MemorySegment)} for a tensor.
   *
   * @param name a name that no other state has
   * @param memory writable host memory, exactly as long as the tensor
   * @param type the type of the elements
   * @param shape the length of each dimension; none for a scalar
   * @return the same memory
   */
  public MemorySegment state(String name, MemorySegment memory, DType type, long... shape) {
    requireNewState(name);
    state.replicated.add(new StateEntry(name, memory, type, shape));
    return memory;
  }

  /**
   * Declares an array of which each member holds an equal stretch.
   *
   * @param name a name that no other state has
   * @param type the type of the elements
   * @param elements the length of the whole array
   * @return the array, which starts as zeros
   */
  public ShardedState shardedState(String name, DType type, long elements) {
    return shardedState(name, type, Partition.even(elements));
  }

  /**
   * Declares an array that is divided among the members in the caller's own way.
   *
   * @param name a name that no other state has
   * @param type the type of the elements
   * @param partition says which elements each member holds
   * @return the array, which starts as zeros
   */
  public ShardedState shardedState(String name, DType type, Partition partition) {
    requireNewState(name);
    StateEntry.byteSize(name, type, Checks.notNull(partition, "partition").elements());
    ShardStore store = new ShardStore(name, type, partition, membership::newArena);
    state.add(store);
    return new ShardedState(store);
  }

  /**
   * Declares a model's weights as state, under the parameters' names, and builds a {@link
   * ShardedOptimizer} on them for each group.
   *
   * @param model adds the parameters and settings to a builder, in the same way each time
   * @return the weights, and the optimizer of the current group
   */
  public ElasticOptimizer shardedOptimizer(Consumer<GradientBuckets.Builder> model) {
    requireDeclaring();
    return new ElasticOptimizer(this, Checks.notNull(model, "model"), arena);
  }

  /**
   * Commits less often than after every step. That saves copying, and a failure repeats more steps.
   *
   * @param steps a commit follows whenever the steps done are a multiple of this; 1 by default
   * @return this job
   */
  public Elastic commitEvery(long steps) {
    settings.commitEvery = atLeast(1, steps, "commitEvery");
    return this;
  }

  /**
   * Makes no step with fewer members than this, and waits up to 10 minutes for newcomers instead.
   *
   * @param ranks 1 by default
   * @return this job
   */
  public Elastic minSize(int ranks) {
    return minSize(ranks, ElasticSettings.DEFAULT_PATIENCE);
  }

  /**
   * Makes no step with fewer members than this, and waits for newcomers instead.
   *
   * @param ranks 1 by default
   * @param patience how long to wait before the job ends with a timeout
   * @return this job
   */
  public Elastic minSize(int ranks, Duration patience) {
    requireSizes((int) atLeast(1, ranks, "minSize"), settings.maxSize);
    settings.patience = positive(patience, "patience");
    settings.minSize = ranks;
    return this;
  }

  /**
   * Admits no newcomer beyond this size. Further ones wait as spares.
   *
   * @param ranks at least the size with which the job starts; there is no limit by default
   * @return this job
   */
  public Elastic maxSize(int ranks) {
    requireSizes(settings.minSize, (int) atLeast(1, ranks, "maxSize"));
    settings.maxSize = ranks;
    return this;
  }

  /**
   * Sets how many other members keep a copy of each member's sharded state. That many can be lost
   * at once. The first copy is on another host if there is one, so a whole host can be lost too.
   *
   * @param copies 1 by default
   * @return this job
   */
  public Elastic shardCopies(int copies) {
    settings.shardCopies = (int) atLeast(0, copies, "shardCopies");
    return this;
  }

  /**
   * Sets how often the program's own code may fail in the same step before the job ends.
   *
   * @param tries 3 by default; 1 ends the job at the first exception
   * @return this job
   */
  public Elastic tries(int tries) {
    settings.tries = (int) atLeast(1, tries, "tries");
    return this;
  }

  /**
   * Sets how long SIGTERM waits for this rank to finish its step and leave, before it ends the JVM.
   *
   * @param limit 25 seconds by default
   * @return this job
   */
  public Elastic leaveWithin(Duration limit) {
    requireDeclaring();
    settings.leaveWithin = positive(limit, "limit");
    return this;
  }

  /**
   * Turns on {@link Checkpoints}, from which the job resumes when no member has the state. One is
   * also written when {@link #run} returns, and when so many ranks leave that the job cannot go on.
   *
   * @param folder a folder that all ranks share, and that only this job uses
   * @param everySteps one is written whenever the steps done are a multiple of this
   * @return this job
   */
  public Elastic checkpoints(Path folder, long everySteps) {
    return checkpoints(folder, everySteps, Checkpoints.DEFAULT_KEEP);
  }

  /**
   * Does the same as {@link #checkpoints(Path, long)}, which keeps the newest 3.
   *
   * @param folder a folder that all ranks share, and that only this job uses
   * @param everySteps one is written whenever the steps done are a multiple of this
   * @param keep how many of the newest checkpoints stay
   * @return this job
   */
  public Elastic checkpoints(Path folder, long everySteps, int keep) {
    Checks.notNull(folder, "folder");
    settings.checkpointsKept = (int) atLeast(1, keep, "keep");
    settings.checkpointEvery = atLeast(1, everySteps, "everySteps");
    settings.checkpointFolder = folder;
    return this;
  }

  /**
   * Builds something anew for each group, such as {@link GradientBuckets} or a mesh. If it is
   * {@link AutoCloseable}, it is closed as its group ends, before the state is put back. So is
   * every subgroup, however it was made.
   *
   * @param <T> what is built
   * @param factory runs on all members before a group's first step, and may make collective calls
   * @return gives what was built for the current group
   */
  public <T> Supplier<T> perGroup(Function<? super Group, ? extends T> factory) {
    requireIdle();
    return callbacks.perGroup(Checks.notNull(factory, "factory"));
  }

  /**
   * Adds a listener that runs on all members before each group's first step: at the start, after
   * every failure, and when ranks have come or gone. It runs after the factories of {@link
   * #perGroup}, and counts as part of that step, so it may make collective calls and change state.
   *
   * @param listener is told of the new group
   * @return this job
   */
  public Elastic onChange(Consumer<? super Change> listener) {
    requireIdle();
    callbacks.onChange(Checks.notNull(listener, "listener"));
    return this;
  }

  /**
   * Adds a listener for work that must follow only steps that have taken effect, such as a report.
   * It may read the state, but must neither change it nor communicate. If it throws, this rank
   * leaves the job with that exception.
   *
   * @param listener is given the steps done, after each commit that this member takes part in
   * @return this job
   */
  public Elastic onCommit(LongConsumer listener) {
    requireIdle();
    callbacks.onCommit(Checks.notNull(listener, "listener"));
    return this;
  }

  /**
   * Makes steps until the job has done the given number. It may be called again with a greater one.
   * On a newcomer that arrives later than that, it returns as soon as the state is here.
   *
   * <p>If it throws, this rank has left the job, and its state is that of the last commit. On
   * SIGTERM the rank leaves at the end of its step, and the signal then ends the JVM.
   *
   * @param <E> the checked exception that the body may throw
   * @param steps counted from the job's start, and the same on every member
   * @param body makes one step
   * @throws E if the body has failed on this rank in each of its {@link #tries}. The other ranks
   *     get a {@link dev.weft.GroupAbortedException} that shows the exception
   * @throws ReplicaMismatchException if this rank's state or settings differ from the members'
   * @throws JobLeftException after {@link #leave}
   * @throws WeftException if the job cannot go on, or this rank cannot return to it
   */
  public <E extends Exception> void run(long steps, Step<E> body) throws E {
    Checks.notNull(body, "body");
    if (steps < 0) {
      throw new IllegalArgumentException("a job makes 0 or more steps, not " + steps);
    }
    requireIdle();
    Phase before = phase.getAndUpdate(now -> now == Phase.CLOSED ? now : Phase.RUNNING);
    if (before == Phase.CLOSED) {
      requireIdle();
    }
    Phase after = Phase.ENDED;
    try {
      loop.run(steps, body);
      after = Phase.BETWEEN_RUNS;
    } finally {
      if (!phase.compareAndSet(Phase.RUNNING, after)) {
        free();
      }
    }
  }

  /** Asks for a commit at the end of the current step. One member's call is enough. */
  public void commit() {
    loop.requestCommit();
  }

  /**
   * Ends the job early. {@link #run} returns on all members at the end of the current step, and at
   * once if it is called again. One member's call is enough.
   */
  public void stop() {
    loop.requestStop();
  }

  /**
   * Makes this rank leave at the end of the current step, where its {@link #run} throws a {@link
   * JobLeftException}. The others go on, and repeat nothing.
   */
  public void leave() {
    loop.requestLeave();
  }

  /**
   * Gives the latest group, for example to pick the rank that saves the model. Communicate only in
   * steps, because a newcomer would make any other call alone.
   *
   * @return the group, which this job closes
   */
  public Group group() {
    return membership.group();
  }

  /** {@return the steps that the job has done, which a newcomer learns in its first run} */
  public long step() {
    return loop.step();
  }

  /**
   * Leaves the job, and frees the memory of the state. If a {@link #run} is in progress, it throws,
   * and the others go on as after a death. Closing twice does nothing.
   */
  @Override
  public void close() {
    Phase before = phase.getAndSet(Phase.CLOSED);
    if (before == Phase.RUNNING) {
      membership.close();
    } else if (before != Phase.CLOSED) {
      free();
    }
  }

  private void free() {
    try (arena;
        state) {
      loop.close();
    }
  }

  private long atLeast(long least, long value, String setting) {
    requireDeclaring();
    if (value < least) {
      throw new IllegalArgumentException(setting + " must be at least " + least + ", not " + value);
    }
    return value;
  }

  private static Duration positive(Duration time, String name) {
    if (!Checks.notNull(time, name).isPositive()) {
      throw new IllegalArgumentException("the " + name + " must be above 0, not " + time);
    }
    return time;
  }

  private static void requireSizes(int least, int greatest) {
    if (least > greatest) {
      throw new IllegalArgumentException(
          "minSize is " + least + ", which is above the maxSize of " + greatest);
    }
  }

  private void requireNewState(String name) {
    requireDeclaring();
    if (state.has(Checks.notNull(name, "name"))) {
      throw new IllegalArgumentException(
          "two states are named '" + name + "'; give each its own name");
    }
  }

  private void requireDeclaring() {
    requireIdle();
    if (phase.get() != Phase.DECLARING) {
      throw new IllegalStateException(
          "the job has begun; declare all state and settings before the first run()");
    }
  }

  private void requireIdle() {
    switch (phase.get()) {
      case RUNNING ->
          throw new IllegalStateException("run() is in progress; make this call before it");
      case ENDED ->
          throw new IllegalStateException("this rank has left the job; close it, and join again");
      case CLOSED -> throw new IllegalStateException("the job is closed");
      case DECLARING, BETWEEN_RUNS -> {}
    }
  }
}
