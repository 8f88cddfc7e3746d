package dev.weft.djl;

import ai.djl.engine.Engine;
import ai.djl.training.EasyTrain;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.translate.TranslateException;
import ai.djl.util.RandomUtils;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.train.Elastic;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The loop of {@code EasyTrain.fit}, with one step of an elastic job for each batch. */
final class ElasticFit {
  // The job's state: the seed of the shuffles, and the call that made the latest step.
  private static final int SEED = 0;
  private static final int FIRST_STEP = 1;
  private static final int EXAMPLES = 2;
  private static final int BATCH_SIZE = 3;

  private final long[] state = {0, -1, 0, 0};
  private final ElasticTrainer trainer;
  private long earlierEpochs;

  /** The rest of the epoch under way, unless the group is new. */
  private @Nullable BatchLoader batches;

  ElasticFit(ElasticTrainer trainer) {
    this.trainer = trainer;
  }

  void register(Elastic job) {
    Engine engine = trainer.getManager().getEngine();
    state[SEED] = Objects.requireNonNullElseGet(engine.getSeed(), RandomUtils::nextInt);
    job.state("data", MemorySegment.ofArray(state), DType.I64, state.length);
  }

  /** Trains for some epochs, which begin at the given step of the job. */
  void fit(
      long firstStep,
      int epochs,
      RandomAccessDataset training,
      @Nullable RandomAccessDataset validation,
      Consumer<Batch> passes)
      throws IOException, TranslateException {
    training.prepare();
    EpochPlan plan = new EpochPlan(training);
    try {
      trainer.run(
          firstStep + epochs * plan.steps,
          (group, step) -> {
            if (step == firstStep) {
              state[FIRST_STEP] = firstStep;
              state[EXAMPLES] = plan.examples;
              state[BATCH_SIZE] = plan.batchSize;
            }
            requireSame(plan, firstStep);
            try (Batch batch = next(group, training, plan, step - firstStep)) {
              passes.accept(batch);
              trainer.step();
            }
            if ((step - firstStep + 1) % plan.steps == 0) {
              dropBatches();
              endEpoch(group, validation);
            }
          });
    } catch (IOException | TranslateException | RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new AssertionError("a step throws no other checked exception", e);
    } finally {
      dropBatches();
    }
    if (state[FIRST_STEP] == firstStep) {
      // With larger batches, a checkpoint can seem to have made all the steps.
      requireSame(plan, firstStep);
    }
    earlierEpochs += epochs;
  }

  /** Must follow each change of the group, since the batches are then divided anew. */
  void dropBatches() {
    try (BatchLoader _ = batches) {
      batches = null;
    }
  }

  private Batch next(Group group, RandomAccessDataset training, EpochPlan plan, long done)
      throws IOException, TranslateException {
    if (batches == null) {
      long epoch = earlierEpochs + done / plan.steps;
      long batch = done % plan.steps;
      DistributedDataset rest =
          DistributedDataset.of(group, training, plan.rest(group, state[SEED], epoch, batch));
      batches = load(rest, batch * plan.batchSize);
    }
    return batches.next();
  }

  private void endEpoch(Group group, @Nullable RandomAccessDataset validation)
      throws IOException, TranslateException {
    if (validation != null) {
      try (BatchLoader all = load(DistributedDataset.of(group, validation), 0)) {
        while (all.hasNext()) {
          try (Batch batch = all.next()) {
            EasyTrain.validateBatch(trainer, batch);
          }
        }
      }
    }
    trainer.notifyListeners(listener -> listener.onEpoch(trainer));
  }

  private BatchLoader load(DistributedDataset dataset, long examplesDone)
      throws IOException, TranslateException {
    return dataset.load(
        trainer.getManager(), trainer.getExecutorService().orElse(null), examplesDone);
  }

  private void requireSame(EpochPlan plan, long firstStep) {
    if (state[FIRST_STEP] != firstStep) {
      throw new IllegalArgumentException(
          ("This call of fit() begins at step %d, but the job is in one that began at step %d; make"
                  + " the same calls as before, or start without the checkpoints.")
              .formatted(firstStep, state[FIRST_STEP]));
    }
    if (state[EXAMPLES] != plan.examples || state[BATCH_SIZE] != plan.batchSize) {
      throw new IllegalArgumentException(
          ("The job has trained on %d examples in batches of %d, so it cannot go on with %d in"
                  + " batches of %d; use the same dataset, or start without the checkpoints.")
              .formatted(state[EXAMPLES], state[BATCH_SIZE], plan.examples, plan.batchSize));
    }
  }
}
