package dev.weft.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.training.optimizer.Adam;
import ai.djl.training.optimizer.AdamW;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.optimizer.Sgd;
import ai.djl.training.tracker.ParameterTracker;
import dev.weft.DType;
import dev.weft.train.Elastic;
import dev.weft.train.Partition;
import dev.weft.train.Shard;
import dev.weft.train.ShardedOptimizer;
import dev.weft.train.ShardedState;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/**
 * What one of DJL's optimizers remembers, as state of an elastic job: its <i>moments</i>, which are
 * tensors of a parameter's shape such as the momentum, and its counts of updates. DJL would make
 * the moments in the first update, which is too late for a newcomer, so they are made here.
 */
final class OptimizerState {
  private final Optimizer optimizer;
  private final TrackerState tracker;

  /** The optimizer's fields that hold moments. */
  private final List<String> moments;

  private final Map<String, ShardedState> sharded = new LinkedHashMap<>();
  private final List<NDArray> shardViews = new ArrayList<>();
  private final Set<Replica.Entry> covered = new HashSet<>();
  private List<Replica.Entry> entries = List.of();

  /** Counted here, since a rank's optimizer does not hear of parameters that it has no shard of. */
  private int[] updates = {};

  /** Refuses an optimizer whose state is not known. */
  OptimizerState(Optimizer optimizer) {
    this.optimizer = optimizer;
    Class<?> type = optimizer.getClass();
    if (type == Sgd.class) {
      moments = (Float) field("momentum") == 0 ? List.of() : List.of("momentumStates");
    } else if (type == Adam.class || type == AdamW.class) {
      moments = List.of("means", "variances");
    } else {
      throw new IllegalArgumentException(
          "The state of "
              + type.getName()
              + " cannot be given to a newcomer; use DJL's Sgd, Adam or AdamW in an elastic job.");
    }
    if (!counts().isEmpty()) {
      throw new IllegalArgumentException(
          "The optimizer has made updates already; give an elastic trainer a new one.");
    }
    tracker = new TrackerState((ParameterTracker) field("learningRateTracker"));
  }

  /** Declares the state of the parameters that may ever be trained. */
  void register(Elastic job, List<Replica.Entry> trainable, boolean inShards) {
    entries = trainable;
    covered.addAll(trainable);
    updates = new int[entries.size()];
    job.state("optimizer/updates", MemorySegment.ofArray(updates), DType.I32, updates.length);
    for (String moment : moments) {
      String name = "optimizer/" + moment;
      if (inShards) {
        Partition shards = ShardedOptimizer.partition(GradientStep.describe(job.group(), entries));
        sharded.put(moment, job.shardedState(name, DType.F32, shards));
        continue;
      }
      for (Replica.Entry entry : entries) {
        NDArray zeros = entry.weights.getManager().zeros(entry.weights.getShape());
        install(moment, entry, zeros);
        Tensors.register(job, name + "/" + entry.name, zeros);
      }
    }
  }

  boolean covers(Replica.Entry entry) {
    return covered.contains(entry);
  }

  /** Notes that the optimizer has updated the parameters that are not frozen. */
  void count() {
    for (int i = 0; i < updates.length; i++) {
      updates[i] += entries.get(i).isTrained() ? 1 : 0;
    }
  }

  /** Makes the optimizer go on from the job's state. */
  void restore() {
    int begin = (Integer) DjlFields.get(Optimizer.class, "beginNumUpdate", optimizer);
    int greatest = 0;
    Map<String, Integer> counts = counts();
    counts.clear();
    for (int i = 0; i < updates.length; i++) {
      if (updates[i] > 0) {
        counts.put(entries.get(i).parameter.getId(), begin + updates[i]);
        greatest = Math.max(greatest, begin + updates[i]);
      }
    }
    DjlFields.set(Optimizer.class, "numUpdate", optimizer, greatest);
    tracker.rewind();
  }

  /** Points the optimizer at this rank's part of the moments, which is new in each group. */
  void openShards(List<Shard> shards, NDManager manager) {
    sharded.forEach(
        (moment, state) -> {
          for (Shard shard : shards) {
            MemorySegment part =
                state
                    .local()
                    .asSlice(shard.stateOffset() * Float.BYTES, shard.size() * Float.BYTES);
            shardViews.add(Tensors.over(manager, part));
            install(moment, entries.get(shard.parameter()), shardViews.getLast());
          }
        });
  }

  void closeShards() {
    sharded.keySet().forEach(moment -> tensors(moment).clear());
    shardViews.forEach(NDArray::close);
    shardViews.clear();
  }

  private void install(String moment, Replica.Entry entry, NDArray tensor) {
    NDScope.unregister(tensor);
    tensors(moment)
        .put(entry.parameter.getId(), new ConcurrentHashMap<>(Map.of(Device.cpu(), tensor)));
  }

  private Object field(String name) {
    return DjlFields.get(optimizer.getClass(), name, optimizer);
  }

  @SuppressWarnings("unchecked")
  private Map<String, Map<Device, NDArray>> tensors(String moment) {
    return (Map<String, Map<Device, NDArray>>) field(moment);
  }

  @SuppressWarnings("unchecked")
  private Map<String, Integer> counts() {
    return (Map<String, Integer>) DjlFields.get(Optimizer.class, "updateCounts", optimizer);
  }
}
