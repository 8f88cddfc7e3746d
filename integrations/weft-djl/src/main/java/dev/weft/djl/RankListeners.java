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
import java.util.ArrayList;
import java.util.List;

/** Adapts DJL's own listeners, which were written for one process, to a rank. */
final class RankListeners {
  private final List<TrainingListener> originals;
  private final List<TrainingListener> adapted = new ArrayList<>();
  private Group group;
  private boolean writes;

  /** The epochs that have ended, and whether the ranks stopped early after the last of them. */
  int epochs;

  boolean stopped;

  RankListeners(Group group, List<TrainingListener> listeners) {
    this.group = group;
    writes = group.rank() == 0;
    originals = List.copyOf(listeners);
    adapted.add(
        new TrainingListenerAdapter() {
          @Override
          public void onEpoch(Trainer trainer) {
            epochs++;
          }
        });
    listeners.forEach(listener -> adapted.add(adapt(listener)));
  }

  List<TrainingListener> originals() {
    return originals;
  }

  List<TrainingListener> adapted() {
    return adapted;
  }

  /** Goes on in another group, in which this rank may have another number. */
  void enter(Group next) {
    group = next;
    writes = next.rank() == 0;
  }

  /** Keeps a rank that is out of the job from saving its model as the final one. */
  void leave() {
    writes = false;
  }

  private TrainingListener adapt(TrainingListener listener) {
    return switch (listener) {
      case EvaluatorTrainingListener local -> new GlobalEvaluatorListener(() -> group, local);
      case EarlyStoppingListener local -> new StopTogether(local);
      default -> writesOutput(listener) ? new OnRankZero(listener) : listener;
    };
  }

  /** On several ranks, these would write to the same files and the same terminal at once. */
  private static boolean writesOutput(TrainingListener listener) {
    return listener instanceof SaveModelTrainingListener
        || listener instanceof LoggingTrainingListener
        || listener instanceof MemoryTrainingListener
        || listener instanceof TimeMeasureTrainingListener;
  }

  /** In an elastic job, a rank can become rank 0 at any step, and the listener begins then. */
  private final class OnRankZero implements TrainingListener {
    private final TrainingListener local;
    private boolean begun;

    OnRankZero(TrainingListener local) {
      this.local = local;
    }

    @Override
    public void onTrainingBegin(Trainer trainer) {
      if (writes && !begun) {
        begun = true;
        local.onTrainingBegin(trainer);
      }
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batch) {
      pass(trainer, () -> local.onTrainingBatch(trainer, batch));
    }

    @Override
    public void onValidationBatch(Trainer trainer, BatchData batch) {
      pass(trainer, () -> local.onValidationBatch(trainer, batch));
    }

    @Override
    public void onEpoch(Trainer trainer) {
      pass(trainer, () -> local.onEpoch(trainer));
    }

    @Override
    public void onTrainingEnd(Trainer trainer) {
      pass(trainer, () -> local.onTrainingEnd(trainer));
    }

    private void pass(Trainer trainer, Runnable event) {
      if (writes) {
        onTrainingBegin(trainer);
        event.run();
      }
    }
  }

  /** A limit on the duration can be reached on one rank and not yet on another. */
  private final class StopTogether extends TrainingListenerAdapter {
    private final EarlyStoppingListener local;

    StopTogether(EarlyStoppingListener local) {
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
      long rank = group.allReduce(stop == null ? -1L : group.rank(), ReduceOp.MAX);
      stopped = rank >= 0;
      if (stop != null) {
        throw stop;
      } else if (stopped) {
        throw new EarlyStoppedException(
            trainer.getTrainingResult().getEpoch(), "rank " + rank + " stopped early");
      }
    }
  }
}
