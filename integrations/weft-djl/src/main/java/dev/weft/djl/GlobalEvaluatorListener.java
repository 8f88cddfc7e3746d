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

/**
 * Turns the figures of an epoch, which a program's listener takes on this rank's batches, into
 * those of the global batches. It is a subclass because DJL finds that listener by its class.
 */
final class GlobalEvaluatorListener extends EvaluatorTrainingListener {
  private static final String VALIDATE_BATCH = "weft/validate/batch";

  private final Group group;
  private final EvaluatorTrainingListener local;

  // For each batch: its size, and then each evaluator's value times that size.
  private final List<double[]> training = new ArrayList<>();
  private final List<double[]> validation = new ArrayList<>();

  GlobalEvaluatorListener(Group group, EvaluatorTrainingListener local) {
    this.group = group;
    this.local = local;
  }

  @Override
  public void onTrainingBegin(Trainer trainer) {
    local.onTrainingBegin(trainer);
    trainer.getEvaluators().forEach(evaluator -> evaluator.addAccumulator(VALIDATE_BATCH));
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
    publish(trainer, training, "train_", TRAIN_EPOCH);
    publish(trainer, validation, "validate_", VALIDATE_EPOCH);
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

  private void publish(Trainer trainer, List<double[]> rows, String prefix, String stage) {
    int width = 1 + trainer.getEvaluators().size();
    double[] table = new double[(int) group.allReduce((long) rows.size(), ReduceOp.MAX) * width];
    for (int i = 0; i < rows.size(); i++) {
      System.arraycopy(rows.get(i), 0, table, i * width, width);
    }
    rows.clear();
    group.allReduce(table, ReduceOp.SUM);
    for (int column = 1; column < width; column++) {
      Evaluator evaluator = trainer.getEvaluators().get(column - 1);
      float value = mean(table, width, column, evaluator instanceof Loss);
      getLatestEvaluations().put(prefix + evaluator.getName(), value);
      if (evaluator == trainer.getLoss()) {
        getLatestEvaluations().put(prefix + "loss", value);
      }
      if (trainer.getMetrics() != null) {
        trainer.getMetrics().addMetric(metricName(evaluator, stage), value);
      }
    }
  }

  /** DJL averages a loss over batches, and other evaluators over examples. */
  private static float mean(double[] table, int width, int column, boolean overBatches) {
    double sum = 0;
    double count = 0;
    for (int row = 0; row < table.length; row += width) {
      double examples = table[row];
      if (examples > 0) {
        sum += overBatches ? table[row + column] / examples : table[row + column];
        count += overBatches ? 1 : examples;
      }
    }
    return (float) (sum / count);
  }
}
