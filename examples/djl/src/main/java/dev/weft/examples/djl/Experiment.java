package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.listener.TrainingListenerAdapter;
import ai.djl.translate.TranslateException;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.djl.DataParallelTrainer;
import dev.weft.djl.DistributedDataset;
import dev.weft.train.Compression;
import dev.weft.train.WeightedAverages;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;

/** Trains the classifier once with each setting that the arguments name. */
public final class Experiment {
  public static final Path DEBIAN_DATA = FashionMnist.DEBIAN_DATA;

  private static final int REPORT_EVERY = 50;

  private Experiment() {}

  public static void main(String[] args) throws IOException, TranslateException {
    try (Group world = Weft.init()) {
      List<DataParallelTrainer.Builder> builders =
          Arrays.stream(args).map(Experiment::builder).toList();
      for (int i = 0; i < args.length; i++) {
        System.out.println(train(world, DEBIAN_DATA, builders.get(i)) + ", setting " + args[i]);
      }
    }
  }

  /** Trains with the default settings, and returns this rank's result as one line. */
  public static String train(Group world, Path data) throws IOException, TranslateException {
    return train(world, data, DataParallelTrainer.builder());
  }

  private static String train(Group world, Path data, DataParallelTrainer.Builder builder)
      throws IOException, TranslateException {
    TrainingConfig config = Classifier.config().addTrainingListeners(new LossPrinter(world));
    // The seeds differ on purpose: only rank 0's counts.
    try (Model model = Classifier.newModel(1 + world.rank());
        Trainer trainer = builder.build(world, model, config)) {
      NDManager manager = model.getNDManager();
      Dataset training = DistributedDataset.of(world, FashionMnist.training(manager, data));
      Dataset test = DistributedDataset.of(world, FashionMnist.test(manager, data));
      trainer.initialize(new Shape(1, FashionMnist.PIXELS));
      EasyTrain.fit(trainer, Classifier.EPOCHS, training, test);
      return "rank " + world.rank() + ": " + Classifier.describe(trainer);
    }
  }

  private static DataParallelTrainer.Builder builder(String setting) {
    DataParallelTrainer.Builder builder = DataParallelTrainer.builder();
    return switch (setting) {
      case "default" -> builder;
      case "sharded" -> builder.shardOptimizer();
      case "bf16" -> builder.compression(Compression.BF16);
      case "f16" -> builder.compression(Compression.F16);
      case "fp8" -> builder.compression(Compression.FP8);
      default ->
          throw new IllegalArgumentException(
              "'" + setting + "' is no setting; choose default, sharded, bf16, f16 or fp8");
    };
  }

  /** Prints the loss of a global batch now and then. */
  private static final class LossPrinter extends TrainingListenerAdapter {
    private final Group world;
    private int step;

    LossPrinter(Group world) {
      this.world = world;
    }

    @Override
    public void onTrainingBatch(Trainer trainer, BatchData batch) {
      if (++step % REPORT_EVERY == 0) {
        float mine = trainer.getLoss().getAccumulator(EvaluatorTrainingListener.TRAIN_ALL);
        double loss = WeightedAverages.average(world, mine, batch.getBatch().getSize());
        if (world.rank() == 0) {
          System.out.printf(
              Locale.ROOT, "step %d of %d: loss %.6f%n", step, Classifier.STEPS, loss);
        }
      }
    }
  }
}
