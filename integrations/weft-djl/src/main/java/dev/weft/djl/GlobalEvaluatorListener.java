package dev.weft.djl;

import ai.djl.metric.Metrics;
import ai.djl.training.Trainer;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Turns the figures of an epoch, which a program's listener takes on this rank's batches, into
 * those of the global batches. It is a subclass because DJL finds that listener by its class.
 */
final class GlobalEvaluatorListener extends EvaluatorTrainingListener {
  private static final String VALIDATE_BATCH = "weft/validate/batch";
  private static final int TRAINING = 0;
  private static final int VALIDATION = 1;

  // What the state holds for each evaluator and stage.
  private static final int SUM = 0;
  private static final int WEIGHT = 1;
  private static final int LATEST = 2;
  private static final int SLOT = 3;

  private final Supplier<Group> group;
  private final EvaluatorTrainingListener local;

  // For each batch: its size, and then each evaluator's value times that size.
  private final List<double[]> training = new ArrayList<>();
  private final List<double[]> validation = new ArrayList<>();

  private double[] state = {};

  GlobalEvaluatorListener(Supplier<Group> group, EvaluatorTrainingListener local) {
    this.group = group;
    this.local = local;
  }

  @Override
  public void onTrainingBegin(Trainer trainer) {
    local.onTrainingBegin(trainer);
    trainer.getEvaluators().forEach(evaluator -> evaluator.addAccumulator(VALIDATE_BATCH));
    state = new double[slot(trainer.getEvaluators().size(), TRAINING)];
  }

  @Override
  public void onTrainingBatch(Trainer trainer, BatchData batch) {
    local.onTrainingBatch(trainer, batch);
    training.add(row(trainer, batch, TRAIN_ALL));
  }

  @Override
  public void onValidationBatch(Trainer trainer, BatchData batch) {
    local.onValidationBatch(trainer, batch);
    for (Evaluator evaluator : trainer.getEvaluators()) {
      evaluator.resetAccumulator(VALIDATE_BATCH);
      batch
          .getLabels()
          .forEach(
              (device, labels) ->
                  evaluator.updateAccumulator(
                      VALIDATE_BATCH, labels, batch.getPredictions().get(device)));
    }
    validation.add(row(trainer, batch, VALIDATE_BATCH));
  }

  @Override
  public void onEpoch(Trainer trainer) {
    // Metrics can only be added to, so this rank's own figures must not reach them.
    Metrics metrics = trainer.getMetrics();
    trainer.setMetrics(null);
    try {
      local.onEpoch(trainer);
    } finally {
      trainer.setMetrics(metrics);
    }
    settle(trainer);
    for (int at = 0; at < state.length; at += SLOT) {
      // Processors differ in the bits of the NaN that a division gives.
      state[at + LATEST] =
          state[at + WEIGHT] == 0 ? Double.NaN : state[at + SUM] / state[at + WEIGHT];
      state[at + SUM] = 0;
      state[at + WEIGHT] = 0;
    }
    publish(trainer, metrics);
  }

  @Override
  public void onTrainingEnd(Trainer trainer) {
    local.onTrainingEnd(trainer);
  }

  @Override
  public Map<String, Float> getLatestEvaluations() {
    return local.getLatestEvaluations();
  }

  private static double[] row(Trainer trainer, BatchData batch, String accumulator) {
    List<Evaluator> evaluators = trainer.getEvaluators();
    double[] row = new double[1 + evaluators.size()];
    row[0] = batch.getBatch().getSize();
    for (int i = 1; i < row.length && row[0] > 0; i++) {
      row[i] = row[0] * evaluators.get(i - 1).getAccumulator(accumulator);
    }
    return row;
  }

  /** The epoch's sums so far and the last epoch's figures, which are the same on every rank. */
  double[] state() {
    return state;
  }

  /** Adds the batches that the ranks have seen since the last call to the epoch's sums. */
  void settle(Trainer trainer) {
    long[] rows = {training.size(), validation.size()};
    group.get().allReduce(rows, ReduceOp.MAX);
    int width = 1 + trainer.getEvaluators().size();
    double[] table = new double[Math.toIntExact((rows[TRAINING] + rows[VALIDATION]) * width)];
    fill(table, 0, training);
    fill(table, (int) rows[TRAINING], validation);
    group.get().allReduce(table, ReduceOp.SUM);
    for (int row = 0; row * width < table.length; row++) {
      double examples = table[row * width];
      for (int column = 1; column < width && examples > 0; column++) {
        // DJL averages a loss over batches, and other evaluators over examples.
        double weight = trainer.getEvaluators().get(column - 1) instanceof Loss ? 1 : examples;
        int at = slot(column - 1, row < rows[TRAINING] ? TRAINING : VALIDATION);
        state[at + SUM] += table[row * width + column] / examples * weight;
        state[at + WEIGHT] += weight;
      }
    }
  }

  /** Forgets the batches that have not been settled, and shows the figures of the state. */
  void restore(Trainer trainer, boolean hasEpoch) {
    training.clear();
    validation.clear();
    getLatestEvaluations().clear();
    if (hasEpoch) {
      publish(trainer, null);
    }
  }

  private static void fill(double[] table, int firstRow, List<double[]> rows) {
    for (int i = 0; i < rows.size(); i++) {
      double[] row = rows.get(i);
      System.arraycopy(row, 0, table, (firstRow + i) * row.length, row.length);
    }
    rows.clear();
  }

  private static int slot(int evaluator, int stage) {
    return (2 * evaluator + stage) * SLOT;
  }

  private void publish(Trainer trainer, @Nullable Metrics metrics) {
    for (int i = 0; i < trainer.getEvaluators().size(); i++) {
      Evaluator evaluator = trainer.getEvaluators().get(i);
      for (int stage = TRAINING; stage <= VALIDATION; stage++) {
        float value = (float) state[slot(i, stage) + LATEST];
        String prefix = stage == TRAINING ? "train_" : "validate_";
        getLatestEvaluations().put(prefix + evaluator.getName(), value);
        if (evaluator == trainer.getLoss()) {
          getLatestEvaluations().put(prefix + "loss", value);
        }
        if (metrics != null) {
          metrics.addMetric(
              metricName(evaluator, stage == TRAINING ? TRAIN_EPOCH : VALIDATE_EPOCH), value);
        }
      }
    }
  }
}
