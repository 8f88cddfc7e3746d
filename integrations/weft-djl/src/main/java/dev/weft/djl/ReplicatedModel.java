package dev.weft.djl;

import ai.djl.Model;
import ai.djl.training.optimizer.Optimizer;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.train.Shard;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** An initialized model that is the same on every rank, and the steps that keep it so. */
final class ReplicatedModel implements AutoCloseable {
  private final Model model;
  private final Optimizer optimizer;
  private final StepSettings settings;
  private final Replica replica;
  private final RunningStatistics statistics;
  private Group group;

  /** Made in the first step, because programs freeze parameters after initializing them. */
  private @Nullable GradientStep gradients;

  /** Whether the buckets are open on the present group. */
  private boolean open;

  private boolean expectsGradients = true;
  private boolean checked;

  ReplicatedModel(Group group, Model model, Optimizer optimizer, StepSettings settings) {
    this.group = group;
    this.model = model;
    this.optimizer = optimizer;
    this.settings = settings;
    replica = new Replica(model.getBlock());
    statistics = new RunningStatistics(replica.statistics());
  }

  Replica replica() {
    return replica;
  }

  /** Gives every rank the parameters of rank 0. */
  void start() {
    requireSameSettings();
    replica.broadcast(group);
    statistics.adopt();
  }

  /** Goes on in a group whose ranks hold the same parameters, after that many earlier steps. */
  void resume(Group next, long steps) {
    close();
    group = next;
    requireSameSettings();
    replica.zeroGradients();
    statistics.adopt();
    expectsGradients = steps == 0;
    checked = false;
    // A newcomer does not know which parameters were trained before they were frozen.
    if (gradients != null
        && !settings.sharded()
        && !gradients.entries().equals(replica.trained())) {
      gradients.forgetGradients();
      gradients.close();
      gradients = null;
    }
    // Opening clears the memory that the gradients are in, so it cannot wait for a backward pass.
    coverTrainedParameters();
  }

  /** The parts of the parameters that this rank updates under a sharded optimizer. */
  List<Shard> shards() {
    return coverTrainedParameters().shards();
  }

  /**
   * Makes a step, and returns the norm of the gradients if the settings need it.
   *
   * @param factor scales this rank's gradients
   * @param fraction this rank's part of the step's examples
   */
  double step(float factor, double fraction) {
    replica.requireUsable();
    GradientStep step = coverTrainedParameters();
    step.collect(factor);
    if (expectsGradients && group.allReduce(step.isAllZero() ? 0L : 1L, ReduceOp.MAX) == 0) {
      throw new IllegalStateException(
          "The gradients are zero on every rank; call backward() on the loss before step().");
    }
    double norm = step.apply();
    if (settings.skips(norm)) {
      statistics.restore();
    } else {
      statistics.average(group, fraction);
    }
    expectsGradients = false;
    if (!checked) {
      checked = true;
      // This finds weights that were changed after the broadcast, and optimizers that differ.
      replica.check(group);
    }
    return norm;
  }

  void zeroGradients() {
    replica.zeroGradients();
  }

  void check() {
    replica.requireUsable();
    replica.check(group);
  }

  @Override
  public void close() {
    open = false;
    if (gradients != null) {
      gradients.close();
    }
  }

  private void requireSameSettings() {
    Agreement.require(group, settings.describe(), "Build every rank's trainer alike");
  }

  /** A parameter keeps its place once it is frozen, so that freezing by turns costs no set-up. */
  private GradientStep coverTrainedParameters() {
    Agreement.require(
        group,
        replica.entries().stream()
            .map(entry -> "'" + entry.name + (entry.isTrained() ? "' trainable" : "' frozen"))
            .toList(),
        "Freeze the same parameters on every rank");
    List<Replica.Entry> trained = replica.trained();
    Set<Replica.Entry> covered = new HashSet<>();
    if (gradients != null) {
      if (settings.sharded() && !trained.equals(gradients.entries())) {
        throw new IllegalStateException(
            "A sharded optimizer cannot divide its state anew when parameters are frozen or"
                + " unfrozen; make a new trainer with a new optimizer, or do not shard it.");
      }
      covered.addAll(gradients.entries());
      if (covered.containsAll(trained)) {
        return opened(gradients);
      }
    } else if (trained.isEmpty()) {
      throw new IllegalStateException("The model has nothing to train; unfreeze a parameter.");
    }
    covered.addAll(trained);
    List<Replica.Entry> entries = replica.entries().stream().filter(covered::contains).toList();
    GradientStep old = gradients;
    gradients = new GradientStep(group, entries, settings, optimizer, model.getNDManager());
    open = false;
    try (old) {
      opened(gradients);
      if (old != null) {
        gradients.collect(1);
        old.forgetGradients();
      }
    }
    return gradients;
  }

  private GradientStep opened(GradientStep step) {
    if (!open) {
      step.open(group);
      open = true;
    }
    return step;
  }
}
