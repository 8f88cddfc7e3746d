package dev.weft.train;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A model's F32 gradients, which are averaged over the ranks while the backward pass goes on. Every
 * rank gets the same bits.
 *
 * {@snippet :
 * try (GradientBuckets gradients =
 *     GradientBuckets.builder(world).add("weight", 10, 784).add("bias", 10).build()) {
 *   for (long step = 0; step < steps; step++) {
 *     gradients.zero();
 *     backward(gradients);   // writes each gradient(name), and then calls ready(name)
 *     gradients.finish();
 *     update(gradients);
 *   }
 * }
 * }
 *
 * <p>A <em>step</em> is all that happens up to a call of {@link #finish}. Any thread may call
 * {@code gradient} and {@code ready}; the other methods are for one thread at a time, and not while
 * another marks gradients. The gradients travel in a group of their own, so the program may make
 * its own calls at any point of a step.
 *
 * <p>If a peer fails, the next method that takes part in a step throws the engine's {@link
 * dev.weft.WeftException}. The gradients are then undefined. Close this object, and build another
 * on the shrunk group. A method that is called out of turn throws an {@link IllegalStateException}
 * and changes nothing.
 */
public final class GradientBuckets implements AutoCloseable {
  private final GradientResources resources;
  private final ParameterLayout layout;
  private final List<Bucket> buckets;
  private final Group group;

  /** Views with a label each, so that ranks which make different calls are told which. */
  private final Group weighCalls;

  private final Group clipCalls;
  private final Group finiteCalls;
  private final FloatArithmetic arithmetic;
  private final SegmentAllocator allocator;
  private final MemorySegment memory;
  private final MemorySegment[] views;

  /** This rank's share of each bucket. Each rank measures its shares, even if it holds more. */
  private final List<MemorySegment> shares;

  private final List<MemorySegment> averagedParts;
  private final BucketReducer reducer;
  private final BucketScheduler scheduler;
  private final StepMarks marks;

  /**
   * What the ranks agree on as a step ends, by taking the greatest of each value: when each bucket
   * filled, whether each parameter was used, and whether the residual is spoilt.
   */
  private final int[] summary;

  private boolean sync = true;
  private boolean averaged;
  private boolean weighed;
  private long finishedSteps;
  private double weight = 1;
  private volatile boolean closed;

  private GradientBuckets(Builder model, boolean sharded, GradientResources resources) {
    this.resources = resources;
    group = resources.split(model.parent, 0).labelled("gradients");
    weighCalls = group.labelled("GradientBuckets.weigh");
    clipCalls = group.labelled("GradientBuckets.clipNorm");
    finiteCalls = group.labelled("GradientBuckets.allFinite");
    layout = new ParameterLayout(model.sizes);
    buckets = layout.buckets(model.bucketBytes, group.size());
    arithmetic = new FloatArithmetic(model.gpu);
    if (model.allocator != null) {
      allocator = model.allocator;
    } else {
      allocator = model.gpu == null ? resources.arena : resources.newDeviceArena(model.gpu);
    }
    memory = layout.allocate(allocator, arithmetic);
    views = layout.views(memory);
    shares = buckets.stream().map(bucket -> bucket.shareIn(memory, group.rank())).toList();
    averagedParts = sharded ? shares : List.of(memory);
    reducer =
        new BucketReducers(group, layout, model.bucketBytes, sharded, resources)
            .choose(memory, model.compression, model.gpu);
    scheduler =
        new BucketScheduler(
            group,
            buckets,
            bucket -> reducer.begin(bucket, weight),
            bucket -> reducer.average(bucket, weight));
    marks = new StepMarks(layout);
    summary = new int[buckets.size() + layout.count() + 1];
  }

  /**
   * Starts to describe a model.
   *
   * @param group the ranks that hold replicas of the model. If it is a view {@linkplain
   *     Group#withTimeout with a timeout}, that applies to every step
   * @return a builder with no parameters
   */
  public static Builder builder(Group group) {
    return new Builder(Checks.notNull(group, "group"));
  }

  /**
   * Gives the memory of a parameter's gradient. It starts as zeros, on a multiple of 64 bytes, and
   * stays in place until {@link #close}.
   *
   * @param parameter the parameter's place in the order of {@link Builder#add}, from 0
   * @return one F32 for each element
   */
  public MemorySegment gradient(int parameter) {
    return views[layout.checked(parameter)];
  }

  /**
   * Does the same as {@link #gradient(int)}.
   *
   * @param name the parameter's name
   * @return one F32 for each element
   */
  public MemorySegment gradient(String name) {
    return gradient(layout.indexOf(name));
  }

  /**
   * Sets all gradients to zero, before the step's backward pass. A program that overwrites and
   * marks every gradient in every step can do without it.
   */
  public void zero() {
    requireUsable();
    marks.zero();
    arithmetic.scale(memory, 0);
    averaged = false;
  }

  /**
   * Weights this step's gradients by the examples behind them. If each rank's gradient is the mean
   * over its own examples, the result is the mean over all examples. Either every rank calls it
   * once in a step, before the first {@link #ready}, or none does and all ranks count the same.
   *
   * <p>A rank that is out of data passes 0, skips its backward pass, and goes on with {@link
   * #finish} and the update until this method returns 0.
   *
   * @param examples this rank's examples in all micro-batches of the step
   * @return the examples of all ranks; 0 means that there is no step to make
   */
  public long weigh(long examples) {
    if (examples < 0) {
      throw new IllegalArgumentException("a rank has 0 or more examples, not " + examples);
    }
    requireBetweenSteps("weigh()");
    if (weighed) {
      throw new IllegalStateException(
          "weigh() came twice in one step; pass it the examples of all micro-batches at once, and"
              + " end each step with finish()");
    }
    long total = weighCalls.allReduce(examples, ReduceOp.SUM);
    weight = total == 0 ? 1 : (double) examples * group.size() / total;
    weighed = total > 0;
    averaged &= total == 0;
    return total;
  }

  /**
   * Says whether {@link #ready} may send gradients, as it does at first. To accumulate gradients,
   * turn it off for every micro-batch but the last. The setting is this rank's own.
   *
   * @param sync false to keep all gradients writable until {@link #finish}
   */
  public void setSync(boolean sync) {
    this.sync = sync;
  }

  /**
   * Marks a gradient as computed, and returns at once. Unless {@linkplain #setSync syncing is off},
   * the gradient must then be left alone until {@link #finish} returns. Ranks may mark different
   * parameters, and in different orders.
   *
   * @param parameter the parameter's place in the order of {@link Builder#add}, from 0
   */
  public void ready(int parameter) {
    requireUsable();
    marks.mark(layout.checked(parameter), sync);
    averaged = false;
    if (sync) {
      scheduler.ready(parameter);
    }
  }

  /**
   * Does the same as {@link #ready(int)}.
   *
   * @param name the parameter's name
   */
  public void ready(String name) {
    ready(layout.indexOf(name));
  }

  /**
   * Ends the backward pass, and waits for one gradient's average while the others travel on. An
   * optimizer can so update the last layers early. It is optional, and {@link #finish} must follow.
   *
   * @param parameter the parameter's place in the order of {@link Builder#add}, from 0
   * @throws IllegalStateException as {@link #finish} does
   */
  public void await(int parameter) {
    layout.checked(parameter);
    requireUsable();
    if (!averaged) {
      marks.markEnd(weight > 0);
      scheduler.await(parameter);
    }
  }

  /**
   * Does the same as {@link #await(int)}.
   *
   * @param name the parameter's name
   */
  public void await(String name) {
    await(layout.indexOf(name));
  }

  /**
   * Ends the step, and returns once every gradient is the average over the ranks. Every rank must
   * call it. A gradient that was not marked counts with what it holds, which for an unused
   * parameter is zero.
   *
   * @throws IllegalStateException if a gradient may be left from the last step, because it was not
   *     marked and {@link #zero} was not called
   */
  public void finish() {
    requireUsable();
    marks.markEnd(weight > 0);
    scheduler.drain(summary);
    for (int p = 0; p < layout.count(); p++) {
      summary[buckets.size() + p] = weight > 0 && marks.isMarked(p) ? 1 : 0;
    }
    summary[summary.length - 1] = reducer.isResidualSpoilt() ? 1 : 0;
    scheduler.startNextStep(summary);
    if (summary[summary.length - 1] != 0) {
      // Such a step is skipped, and even its finite gradients are likely to be far too large.
      reducer.scaleResidual(0);
    }
    marks.clear();
    weight = 1;
    weighed = false;
    averaged = true;
    finishedSteps++;
  }

  /**
   * Tells whether any rank marked a parameter in the step just finished. All ranks get the same
   * answer, so an optimizer can use it to skip unused parameters.
   *
   * @param parameter the parameter's place in the order of {@link Builder#add}, from 0
   * @return whether {@link #ready} was called for it
   */
  public boolean isUsed(int parameter) {
    requireAveraged("isUsed()");
    return summary[buckets.size() + layout.checked(parameter)] != 0;
  }

  /**
   * Does the same as {@link #isUsed(int)}.
   *
   * @param name the parameter's name
   * @return whether {@link #ready} was called for it
   */
  public boolean isUsed(String name) {
    return isUsed(layout.indexOf(name));
  }

  /**
   * Scales the averaged gradients down, if need be, so that the L2 norm of all of them together is
   * at most a limit. Every rank must call it after {@link #finish}, with the same limit.
   *
   * @param maxNorm the limit, above 0; with infinity, the norm is only measured
   * @return the norm before clipping, the same on every rank. If it is not finite, some gradient is
   *     not, and nothing was changed
   */
  public double clipNorm(double maxNorm) {
    if (!(maxNorm > 0)) {
      throw new IllegalArgumentException("the limit of the norm must be above 0, not " + maxNorm);
    }
    requireAveraged("clipNorm()");
    double norm = Math.sqrt(clipCalls.allReduce(arithmetic.sumOfSquares(shares), ReduceOp.SUM));
    if (Double.isFinite(norm) && norm > maxNorm) {
      for (MemorySegment part : averagedParts) {
        arithmetic.scale(part, maxNorm / norm);
      }
      // Otherwise the rounding error of a spike would get past the clipping a step later.
      reducer.scaleResidual(maxNorm / norm);
    }
    return norm;
  }

  /**
   * Tells whether the averaged gradients are free of NaN and infinity. Every rank must call it
   * after {@link #finish}. All get the same answer, so all can skip the same updates.
   *
   * @return false if any rank holds a gradient that is not finite
   */
  public boolean allFinite() {
    requireAveraged("allFinite()");
    return Double.isFinite(
        finiteCalls.allReduce(arithmetic.sumOfSquares(averagedParts), ReduceOp.MAX));
  }

  /**
   * Frees the gradients, in bounded time, also in mid-step and after a failure. The group that was
   * passed to {@link #builder} stays open. Closing twice does nothing.
   */
  @Override
  public synchronized void close() {
    if (closed) {
      return;
    }
    closed = true;
    scheduler.stop();
    try {
      resources.closeGroups();
    } finally {
      scheduler.takeOver();
      resources.close();
    }
  }

  long finishedSteps() {
    return finishedSteps;
  }

  void requireAveraged(String method) {
    requireUsable();
    if (!averaged) {
      throw new IllegalStateException(
          method + " needs the averaged gradients; call finish() after the backward pass");
    }
  }

  void requireBetweenSteps(String method) {
    requireUsable();
    marks.requireNoneReady(method);
  }

  private void requireUsable() {
    if (closed) {
      throw new IllegalStateException("the gradient buckets are closed");
    }
    scheduler.throwIfFailed();
  }

  /** Collects a model's parameters and the settings, which must be the same on every rank. */
  public static final class Builder {
    /** Far beyond any machine's memory, and small enough that no count of bytes overflows. */
    private static final long MOST_ELEMENTS = 1L << 48;

    private final Group parent;
    private final SequencedMap<String, Long> sizes = new LinkedHashMap<>();
    private final List<String> descriptions = new ArrayList<>();
    private final List<long[]> shapes = new ArrayList<>();
    private long elements;
    private long bucketBytes = 8 << 20;
    private Compression compression = Compression.NONE;
    private @Nullable SegmentAllocator allocator;
    private @Nullable CudaDevice gpu;
    private boolean externalWeights;

    private Builder(Group parent) {
      this.parent = parent;
    }

    /**
     * Registers a parameter. Add them in the order in which the forward pass uses them, so that
     * neighbours become ready together.
     *
     * @param name a name that no other parameter has
     * @param shape the length of each dimension, or just the number of elements; none for a scalar
     * @return this builder
     */
    public Builder add(String name, long... shape) {
      if (sizes.containsKey(Checks.notNull(name, "name"))) {
        throw new IllegalArgumentException(
            "two parameters are named '" + name + "'; give each its own name");
      }
      String description = "'" + name + "' of shape " + Arrays.toString(shape);
      if (Arrays.stream(Checks.notNull(shape, "shape")).anyMatch(length -> length < 0)) {
        throw new IllegalArgumentException(description + " has a negative length");
      }
      double size = Arrays.stream(shape).asDoubleStream().reduce(1, (a, b) -> a * b);
      if (elements + size > MOST_ELEMENTS) {
        throw new IllegalArgumentException(description + " takes the model past 2^48 elements");
      }
      descriptions.add(description + " as parameter " + sizes.size());
      sizes.put(name, (long) size);
      shapes.add(shape.clone());
      elements += (long) size;
      return this;
    }

    /**
     * Sets the size at which a bucket takes no more parameters. Smaller buckets leave earlier, and
     * larger ones need fewer calls. The default is 8 MiB.
     *
     * @param bytes at least 1
     * @return this builder
     */
    public Builder bucketBytes(long bytes) {
      if (bytes < 1) {
        throw new IllegalArgumentException("a bucket needs at least 1 byte, not " + bytes);
      }
      bucketBytes = bytes;
      return this;
    }

    /**
     * Sets the type in which gradients travel. The default is {@link Compression#NONE}.
     *
     * @param compression the type
     * @return this builder
     */
    public Builder compression(Compression compression) {
      this.compression = Checks.notNull(compression, "compression");
      return this;
    }

    /**
     * Takes the memory of the gradients, and of a sharded optimizer's weights, from the caller, in
     * one allocation each. It then outlives {@link GradientBuckets#close}.
     *
     * @param allocator gives host memory that any thread may use, best from {@link Group#newArena};
     *     or, with a {@link #device}, that GPU's memory
     * @return this builder
     */
    public Builder allocator(SegmentAllocator allocator) {
      this.allocator = Checks.notNull(allocator, "allocator");
      return this;
    }

    /**
     * Puts the gradients, and a sharded optimizer's weights, in a GPU's memory. Mark a gradient as
     * ready once its kernels are on the device's {@linkplain CudaDevice#useStream stream}. Zeroing
     * and clipping are queued on that stream too. The setting is this rank's own.
     *
     * @param gpu an open device, which must outlive what is built
     * @return this builder
     */
    public Builder device(CudaDevice gpu) {
      this.gpu = Checks.notNull(gpu, "gpu");
      return this;
    }

    /**
     * Spares a sharded optimizer the memory for weights that a framework keeps elsewhere. Each
     * parameter's {@link ShardedOptimizer#weights(int) weights} are then the same memory as its
     * gradient. An update replaces its shard's gradients with the new weights, and after the step
     * the program copies the weights out.
     *
     * @return this builder
     */
    public Builder externalWeights() {
      externalWeights = true;
      return this;
    }

    /**
     * Makes gradients whose average every rank gets whole. Every rank must call it.
     *
     * @return the gradients, which the caller closes
     * @throws ReplicaMismatchException naming the first parameter or setting in which ranks differ
     */
    public GradientBuckets build() {
      return build(false, gradients -> gradients);
    }

    /**
     * Makes weights and gradients of which each rank updates a share. Every rank must call it.
     *
     * @return the optimizer, which the caller closes
     * @throws ReplicaMismatchException naming the first parameter or setting in which ranks differ
     */
    public ShardedOptimizer buildSharded() {
      return buildSharded(
          gradients ->
              externalWeights
                  ? gradients.memory
                  : gradients.layout.allocate(gradients.allocator, gradients.arithmetic));
    }

    /** The weights are memory that the {@link #layout} has allocated. */
    ShardedOptimizer buildSharded(Function<GradientBuckets, MemorySegment> weights) {
      return build(
          true,
          gradients ->
              new ShardedOptimizer(
                  gradients,
                  gradients.layout,
                  gradients.buckets,
                  gradients.group,
                  weights.apply(gradients)));
    }

    ParameterLayout layout() {
      return new ParameterLayout(sizes);
    }

    long[] shape(int parameter) {
      return shapes.get(parameter);
    }

    long bucketBytes() {
      return bucketBytes;
    }

    boolean isOnDevice() {
      return gpu != null;
    }

    boolean hasExternalWeights() {
      return externalWeights;
    }

    private <T> T build(boolean sharded, Function<GradientBuckets, T> wrap) {
      List<String> facts = new ArrayList<>();
      facts.add(sharded ? "a sharded optimizer" : "no sharded optimizer");
      facts.add("buckets of " + bucketBytes + " bytes");
      facts.add("the compression " + compression);
      facts.addAll(descriptions);
      RankComparison.requireSame(
          parent,
          "GradientBuckets.build",
          facts,
          "the ranks registered different models",
          "add the same parameters in the same order, with the same settings, on every rank");
      if (elements == 0) {
        throw new IllegalArgumentException("the model is empty; add() its parameters first");
      }
      GradientResources resources = new GradientResources(parent.newArena());
      try {
        GradientBuckets gradients = new GradientBuckets(this, sharded, resources);
        T result = wrap.apply(gradients);
        gradients.scheduler.start();
        return result;
      } catch (RuntimeException | Error e) {
        try (resources) {
          throw e;
        }
      }
    }
  }
}
