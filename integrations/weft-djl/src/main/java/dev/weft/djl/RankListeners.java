package dev.weft.djl;

import ai.djl.training.Trainer;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EarlyStoppingListener.EarlyStoppedException;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.listener.LoggingTrainingListener;
import ai.djl.training.listener.MemoryTrainingListener;
import ai.djl.training.listener.SaveModelTrainingListener;
import ai.djl.training.listener.TimeMeasureTrainingListener;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.List;

/** Adapts DJL's own listeners, which were written for one process, to a rank. */
final class RankListeners {
  private RankListeners() {}

  static List<TrainingListener> adapt(Group group, List<TrainingListener> listeners) {
    return listeners.stream()
        .filter(listener -> group.rank() == 0 || !writesOutput(listener))
        .map(listener -> adapt(group, listener))
        .toList();
  }

  private static TrainingListener adapt(Group group, TrainingListener listener) {
    return switch (listener) {
      case EvaluatorTrainingListener local -> new GlobalEvaluatorListener(group, local);
      case EarlyStoppingListener local -> new StopTogether(group, local);
      default -> listener;
    };
  }

  /** On several ranks, these would write to the same files and the same terminal at once. */
  private static boolean writesOutput(TrainingListener listener) {
    return listener instanceof SaveModelTrainingListener
        || listener instanceof LoggingTrainingListener
        || listener instanceof MemoryTrainingListener
        || listener instanceof TimeMeasureTrainingListener;
  }

  /** A limit on the duration can be reached on one rank and not yet on another. */
  private static final class StopTogether extends TrainingListenerAdapter {
    private final Group group;
    private final EarlyStoppingListener local;

    StopTogether(Group group, EarlyStoppingListener local) {
      this.group = group;
      this.local = local;
    }

    @Override
    public void onTrainingBegin(Trainer trainer) {
      local.onTrainingBegin(trainer);
    }

    @Override
    public void onEpoch(Trainer trainer) {
      EarlyStoppedException stop = null;
      try {
        local.onEpoch(trainer);
      } catch (EarlyStoppedException e) {
        stop = e;
      }
      long stopped = group.allReduce(stop == null ? -1L : group.rank(), ReduceOp.MAX);
      if (stop != null) {
        throw stop;
      } else if (stopped >= 0) {
        throw new EarlyStoppedException(
            trainer.getTrainingResult().getEpoch(), "rank " + stopped + " stopped early");
      }
    }
  }
}
