package dev.weft.train;

import dev.weft.Group;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * A model's weights and gradients, of which each of N ranks updates one Nth. So a rank needs only
 * an Nth of the optimizer's state, and an Nth of its arithmetic. The update itself is the caller's.
 *
 * {@snippet :
 * try (ShardedOptimizer optimizer =
 *     GradientBuckets.builder(world).add("weight", 10, 784).add("bias", 10).buildSharded()) {
 *   float[] momentum = new float[(int) optimizer.stateSize()];
 *   for (long step = 0; step < steps; step++) {
 *     optimizer.gradients().zero();
 *     backward(optimizer);
 *     optimizer.gradients().finish();
 *     optimizer.step(shard -> update(shard, momentum));
 *   }
 * }
 * }
 *
 * <p>An instance is for one thread at a time. If a peer fails, the weights are undefined too.
 */
public final class ShardedOptimizer implements AutoCloseable {
  private final GradientBuckets gradients;
  private final ParameterLayout layout;
  private final Group group;
  private final MemorySegment weights;
  private final MemorySegment[] views;
  private final List<Gather> gathers = new ArrayList<>();
  private final List<Shard> shards;
  private long appliedStep;

  /** The arguments of one bucket's all-gather. */
  private static final class Gather {
    final MemorySegment share;
    final MemorySegment whole;
    final long[] byteCounts;

    Gather(Bucket bucket, MemorySegment weights, int rank) {
      share = bucket.shareIn(weights, rank);
      whole = bucket.in(weights);
      byteCounts = Arrays.stream(bucket.shareLengths()).map(n -> n * Float.BYTES).toArray();
    }
  }

  ShardedOptimizer(
      GradientBuckets gradients,
      ParameterLayout layout,
      List<Bucket> buckets,
      Group group,
      MemorySegment weights) {
    this.gradients = gradients;
    this.layout = layout;
    this.group = group.labelled("weights");
    this.weights = weights;
    views = layout.views(weights);
    buckets.forEach(bucket -> gathers.add(new Gather(bucket, weights, group.rank())));
    shards = findShards(buckets);
  }

  /**
   * Says how optimizers of a model divide its elements, for an {@link Elastic} job's {@link
   * ShardedState}. An index counts the elements of all parameters, back to back. A rank's part is
   * the array that {@link Shard#stateOffset} indexes. The call is local.
   *
   * @param model has the parameters and the size of buckets that the optimizers will have
   * @return the division among any number of ranks
   */
  public static Partition partition(GradientBuckets.Builder model) {
    return new OptimizerPartition(Checks.notNull(model, "model").layout(), model.bucketBytes());
  }

  /**
   * Gives the gradients. After their {@link GradientBuckets#finish}, only the {@link #shards} hold
   * averages, and the rest is undefined. Clipping and the check for finite values cover all ranks'
   * shards.
   *
   * @return the gradients, which close together with this optimizer
   */
  public GradientBuckets gradients() {
    return gradients;
  }

  /**
   * Gives the memory of a whole parameter. It starts as zeros, on a multiple of 64 bytes, and stays
   * in place until {@link #close}.
   *
   * @param parameter the parameter's place in the order in which it was added, from 0
   * @return one F32 for each element
   */
  public MemorySegment weights(int parameter) {
    return views[layout.checked(parameter)];
  }

  /**
   * Does the same as {@link #weights(int)}.
   *
   * @param name the parameter's name
   * @return one F32 for each element
   */
  public MemorySegment weights(String name) {
    return weights(layout.indexOf(name));
  }

  /**
   * Gives every rank the weights that one has initialized or loaded. Every rank must call it.
   *
   * @param root the rank that has the weights
   */
  public void broadcastWeights(int root) {
    gradients.requireBetweenSteps("broadcastWeights()");
    group.broadcast(weights, root);
  }

  /** {@return this rank's shards, at most one for each parameter, in the parameters' order} */
  public List<Shard> shards() {
    return shards;
  }

  /** {@return the elements in this rank's shards: the model's divided by N, rounded up or down} */
  public long stateSize() {
    return shards.isEmpty() ? 0 : shards.getLast().stateOffset() + shards.getLast().size();
  }

  /**
   * Updates this rank's shards, and then gives every rank all the new weights. Every rank must call
   * it once, after {@link GradientBuckets#finish}. To skip a step, all ranks leave it out.
   *
   * @param update changes a shard's weights. It runs on this thread, once for each shard. If it
   *     throws, the step fails on every rank
   */
  public void step(Consumer<? super Shard> update) {
    Checks.notNull(update, "update");
    gradients.requireAveraged("step()");
    if (appliedStep == gradients.finishedSteps()) {
      throw new IllegalStateException(
          "step() has already applied these gradients; call it once after each finish()");
    }
    appliedStep = gradients.finishedSteps();
    try {
      for (Shard shard : shards) {
        update.accept(shard);
      }
    } catch (RuntimeException | Error e) {
      // The others would wait for this rank's weights until they time out.
      group.abort();
      throw e;
    }
    for (Gather gather : gathers) {
      group.allGather(gather.share, gather.whole, gather.byteCounts);
    }
  }

  /**
   * Frees the weights and the gradients, as {@link GradientBuckets#close} does. Copy the weights
   * out first if they are still needed.
   */
  @Override
  public void close() {
    gradients.close();
  }

  ParameterLayout layout() {
    return layout;
  }

  private List<Shard> findShards(List<Bucket> buckets) {
    List<Shard> found = new ArrayList<>();
    long stateOffset = 0;
    for (OptimizerPartition.Piece piece :
        OptimizerPartition.pieces(layout, buckets, group.rank())) {
      int p = piece.parameter();
      found.add(
          new Shard(
              p,
              layout.name(p),
              piece.offset(),
              stateOffset,
              FloatSegments.slice(views[p], piece.offset(), piece.size()),
              FloatSegments.slice(gradients.gradient(p), piece.offset(), piece.size())));
      stateOffset += piece.size();
    }
    return List.copyOf(found);
  }
}
