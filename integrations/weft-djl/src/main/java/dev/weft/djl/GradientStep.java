package dev.weft.djl;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.training.optimizer.Optimizer;
import dev.weft.Group;
import dev.weft.train.GradientBuckets;
import dev.weft.train.Shard;
import dev.weft.train.ShardedOptimizer;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Averages the gradients of a fixed list of parameters, and applies DJL's optimizer to them. */
final class GradientStep implements AutoCloseable {
  private final List<Replica.Entry> entries;
  private final StepSettings settings;
  private final Optimizer optimizer;
  private final NDManager manager;
  private final TensorMemory memory;

  /** Empty between two groups. The model holds it too, to close it before the memory. */
  private final AtomicReference<@Nullable GradientBuckets> open = new AtomicReference<>();

  private @Nullable ShardedOptimizer shards;

  /**
   * Whether parameters are updated while later gradients travel. DJL has no hook in the backward
   * pass, so only the optimizer can hide the network. On one host there is no waiting to hide.
   */
  private boolean overlaps;

  /** The memory is closed with the model's manager, since the model's gradients stay in it. */
  GradientStep(
      Group group,
      List<Replica.Entry> entries,
      StepSettings settings,
      Optimizer optimizer,
      NDManager modelManager) {
    this.entries = entries;
    this.settings = settings;
    this.optimizer = optimizer;
    manager = modelManager;
    memory = new TensorMemory(group);
    modelManager.attachUncappedInternal(NDManager.nextUid(), closerOf(open, memory));
  }

  /** It is static so that the model does not keep the optimizer's state alive. */
  private static AutoCloseable closerOf(
      AtomicReference<@Nullable GradientBuckets> open, TensorMemory memory) {
    return () -> {
      GradientBuckets buckets = open.getAndSet(null);
      try (memory) {
        if (buckets != null) {
          buckets.close();
        }
      }
    };
  }

  static GradientBuckets.Builder describe(Group group, List<Replica.Entry> entries) {
    GradientBuckets.Builder builder = GradientBuckets.builder(group);
    entries.forEach(entry -> builder.add(entry.name, entry.weights.getShape().getShape()));
    return builder;
  }

  /** Builds the buckets on a group. Gradients that were collected before become zero. */
  void open(Group group) {
    overlaps = !settings.sharded() && !settings.needsNorm() && Set.copyOf(group.hosts()).size() > 1;
    GradientBuckets.Builder builder =
        describe(group, entries).compression(settings.compression()).allocator(memory);
    shards = settings.sharded() ? builder.externalWeights().buildSharded() : null;
    open.set(shards == null ? builder.build() : shards.gradients());
  }

  /** This rank's shards, which are none unless the optimizer is sharded. */
  List<Shard> shards() {
    return shards == null ? List.of() : shards.shards();
  }

  /** Whether an optimizer is known to treat each element alone, and to zero the gradients. */
  static boolean isBuiltIn(Optimizer optimizer) {
    return optimizer.getClass().getPackageName().equals(Optimizer.class.getPackageName());
  }

  List<Replica.Entry> entries() {
    return entries;
  }

  /**
   * Brings the gradients into the buckets. PyTorch makes a gradient in its first backward pass and
   * adds to it in place from then on, so each is copied only once.
   */
  void collect(float factor) {
    for (int i = 0; i < entries.size(); i++) {
      Replica.Entry entry = entries.get(i);
      if (!entry.isTrained()) {
        buckets().gradient(i).fill((byte) 0);
        continue;
      }
      try (NDArray gradient = entry.weights.getGradient()) {
        if (gradient.isSparse()) {
          throw entry.refusal("has a sparse gradient; build its block with SparseFormat.DENSE");
        }
        Tensors.move(gradient, buckets().gradient(i));
        if (factor == 0) {
          buckets().gradient(i).fill((byte) 0);
        } else if (factor != 1) {
          gradient.muli(factor);
        }
      }
    }
  }

  boolean isAllZero() {
    for (int i = 0; i < entries.size(); i++) {
      if (!TensorMemory.isZero(buckets().gradient(i))) {
        return false;
      }
    }
    return true;
  }

  /** Makes the step, and leaves the gradients at zero. Returns their norm, if it was needed. */
  double apply() {
    GradientBuckets buckets = buckets();
    buckets.setSync(overlaps);
    for (int i = entries.size() - 1; i >= 0; i--) {
      buckets.ready(i);
    }
    if (overlaps) {
      for (int i = entries.size() - 1; i >= 0; i--) {
        buckets.await(i);
        update(i);
      }
      buckets.finish();
      return Double.NaN;
    }
    buckets.finish();
    double norm = settings.needsNorm() ? buckets.clipNorm(settings.maxNorm()) : Double.NaN;
    if (settings.skips(norm)) {
      buckets.zero();
    } else if (shards != null) {
      updateShards(shards);
    } else {
      for (int i = entries.size() - 1; i >= 0; i--) {
        update(i);
      }
    }
    return norm;
  }

  /** Sets the gradients to zero, so that closing frees their memory. */
  void forgetGradients() {
    memory.clear();
  }

  /** Closes the buckets. They can be opened again on another group. */
  @Override
  public void close() {
    try (GradientBuckets _ = open.getAndSet(null)) {
      shards = null;
    } finally {
      memory.trim();
    }
  }

  private GradientBuckets buckets() {
    return Objects.requireNonNull(open.get());
  }

  private void update(int index) {
    Replica.Entry entry = entries.get(index);
    MemorySegment averaged = buckets().gradient(index);
    boolean zeroed = false;
    if (entry.isTrained()) {
      try (NDArray gradient = entry.weights.getGradient()) {
        // A parameter that this rank has never used has no gradient, and DJL makes one up.
        boolean own = Tensors.memoryOf(gradient).address() == averaged.address();
        if (!own) {
          Tensors.memoryOf(gradient).copyFrom(averaged);
        }
        optimizer.update(entry.parameter.getId(), entry.weights, gradient);
        zeroed = own && isBuiltIn(optimizer);
      }
    }
    if (!zeroed) {
      averaged.fill((byte) 0);
    }
  }

  private void updateShards(ShardedOptimizer sharded) {
    sharded.step(this::updateShard);
    for (int i = 0; i < entries.size(); i++) {
      Tensors.memoryOf(entries.get(i).weights).copyFrom(sharded.weights(i));
    }
    buckets().zero();
  }

  private void updateShard(Shard shard) {
    Replica.Entry entry = entries.get(shard.parameter());
    MemorySegment weights =
        Tensors.memoryOf(entry.weights)
            .asSlice(shard.offset() * Float.BYTES, shard.size() * Float.BYTES);
    try (NDManager views = manager.newSubManager()) {
      optimizer.update(
          entry.parameter.getId(),
          Tensors.over(views, weights),
          Tensors.over(views, shard.gradients()));
    }
    shard.weights().copyFrom(weights);
  }
}
