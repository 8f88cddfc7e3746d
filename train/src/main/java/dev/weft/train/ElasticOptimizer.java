package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * A {@link ShardedOptimizer} in an {@link Elastic} job. The weights stay in place, while the
 * optimizer and the division of its state follow the members.
 *
 * {@snippet :
 * ElasticOptimizer model = job.shardedOptimizer(m -> m.add("weight", 10, 784).add("bias", 10));
 * ShardedState momentum = model.state("momentum");
 * job.run(steps, (group, step) -> {
 *   ShardedOptimizer optimizer = model.get();
 *   optimizer.gradients().zero();
 *   backward(optimizer);
 *   optimizer.gradients().finish();
 *   optimizer.step(shard -> update(shard, momentum.local()));
 * });
 * }
 */
public final class ElasticOptimizer implements Supplier<ShardedOptimizer> {
  private final Elastic job;
  private final ParameterLayout layout;
  private final Partition partition;
  private final MemorySegment[] views;
  private final Supplier<ShardedOptimizer> current;

  ElasticOptimizer(Elastic job, Consumer<GradientBuckets.Builder> model, Arena arena) {
    this.job = job;
    GradientBuckets.Builder first = describe(job.group(), model);
    if (first.isOnDevice()) {
      throw new IllegalArgumentException(
          "an elastic job's state is host memory, so its optimizer cannot have a device()");
    } else if (first.hasExternalWeights()) {
      throw new IllegalArgumentException(
          "this optimizer keeps the weights itself; for externalWeights(), declare them with"
              + " state(), and use perGroup() and ShardedOptimizer.partition()");
    }
    layout = first.layout();
    partition = ShardedOptimizer.partition(first);
    MemorySegment weights = layout.allocate(arena);
    views = layout.views(weights);
    for (int p = 0; p < views.length; p++) {
      job.state(layout.name(p), views[p], DType.F32, first.shape(p));
    }
    current = job.perGroup(group -> describe(group, model).buildSharded(_ -> weights));
  }

  private static GradientBuckets.Builder describe(
      Group group, Consumer<GradientBuckets.Builder> model) {
    GradientBuckets.Builder builder = GradientBuckets.builder(group);
    model.accept(builder);
    return builder;
  }

  /**
   * Gives a whole parameter, which can be initialized before the first {@link Elastic#run}.
   *
   * @param name the parameter's name
   * @return one F32 for each element, which stays in place until the job is closed
   */
  public MemorySegment weights(String name) {
    return views[layout.indexOf(name)];
  }

  /**
   * Declares one F32 of optimizer state for each element of the model, such as a momentum.
   *
   * @param name a name that no other state or parameter has
   * @return the state, whose local part has a shard's elements from its {@link Shard#stateOffset}
   */
  public ShardedState state(String name) {
    return job.shardedState(name, DType.F32, partition);
  }

  /** {@return the current group's optimizer, for use within a step} */
  @Override
  public ShardedOptimizer get() {
    return current.get();
  }
}
