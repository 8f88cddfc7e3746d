package dev.weft.djl;

import ai.djl.training.Trainer;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EpochTrainingListener;
import ai.djl.training.listener.LoggingTrainingListener;
import ai.djl.training.listener.SaveModelTrainingListener;
import ai.djl.training.listener.TrainingListener;
import dev.weft.DType;
import dev.weft.train.Elastic;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** What DJL's own listeners remember from step to step, as state of an elastic job. */
final class ListenerState {
  private static final String BEST = "prevMetricValue";
  private static final String PATIENCE = "numberOfEpochsWithoutImprovements";

  private final Trainer trainer;
  private final RankListeners listeners;
  private final List<GlobalEvaluatorListener> evaluators;
  private final List<EarlyStoppingListener> stoppers;

  /** The epochs, whether training has stopped early, and two fields of each stopper. */
  private final double[] values;

  ListenerState(Trainer trainer, RankListeners listeners) {
    this.trainer = trainer;
    this.listeners = listeners;
    evaluators = only(GlobalEvaluatorListener.class, listeners.adapted());
    stoppers = only(EarlyStoppingListener.class, listeners.originals());
    values = new double[2 + 2 * stoppers.size()];
  }

  void register(Elastic job) {
    write();
    register(job, "listeners/epochs", values);
    for (int i = 0; i < evaluators.size(); i++) {
      register(job, "listeners/evaluations/" + i, evaluators.get(i).state());
    }
  }

  /** Ends a step. Every member calls it. */
  void save() {
    evaluators.forEach(listener -> listener.settle(trainer));
    write();
  }

  void restore() {
    int epochs = (int) values[0];
    listeners.epochs = epochs;
    listeners.stopped = values[1] != 0;
    for (int i = 0; i < stoppers.size(); i++) {
      DjlFields.set(EarlyStoppingListener.class, BEST, stoppers.get(i), values[2 + 2 * i]);
      DjlFields.set(
          EarlyStoppingListener.class, PATIENCE, stoppers.get(i), (int) values[3 + 2 * i]);
    }
    setAll(EpochTrainingListener.class, "numEpochs", epochs);
    setAll(LoggingTrainingListener.class, "numEpochs", epochs);
    setAll(SaveModelTrainingListener.class, "epoch", epochs);
    evaluators.forEach(listener -> listener.restore(trainer, epochs > 0));
  }

  private void write() {
    values[0] = listeners.epochs;
    values[1] = listeners.stopped ? 1 : 0;
    // A stopper that has thrown on some ranks only has left its fields different on those.
    for (int i = 0; i < stoppers.size() && !listeners.stopped; i++) {
      values[2 + 2 * i] =
          (Double) DjlFields.get(EarlyStoppingListener.class, BEST, stoppers.get(i));
      values[3 + 2 * i] =
          (Integer) DjlFields.get(EarlyStoppingListener.class, PATIENCE, stoppers.get(i));
    }
  }

  private void setAll(Class<?> type, String field, int value) {
    only(type, listeners.originals()).forEach(owner -> DjlFields.set(type, field, owner, value));
  }

  private static void register(Elastic job, String name, double[] values) {
    job.state(name, MemorySegment.ofArray(values), DType.F64, values.length);
  }

  private static <T> List<T> only(Class<T> type, List<TrainingListener> listeners) {
    return listeners.stream().filter(type::isInstance).map(type::cast).toList();
  }
}
