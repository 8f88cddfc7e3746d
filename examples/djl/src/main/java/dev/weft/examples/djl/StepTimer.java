package dev.weft.examples.djl;

import static java.nio.charset.StandardCharsets.UTF_8;

import ai.djl.Model;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.loss.Loss;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.djl.DataParallelTrainer;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.util.Objects;

/**
 * Weft's side of {@code scripts/compare-training}. Its arguments are the layers, their width and a
 * rank's batch size. For each line of its input it times one step, and prints the seconds.
 */
public final class StepTimer {
  private StepTimer() {}

  public static void main(String[] args) throws IOException {
    Classifier.keepDjlOffline();
    int layers = Integer.parseInt(args[0]);
    Shape batch = new Shape(Long.parseLong(args[2]), Long.parseLong(args[1]));
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    // DJL's own trainer copies each gradient once more, which would flatter the comparison.
    try (Group world = Weft.init();
        Group self = Objects.requireNonNull(world.split(world.rank(), 0));
        Model own = newModel(layers, batch.get(1));
        Model shared = newModel(layers, batch.get(1));
        DataParallelTrainer local = DataParallelTrainer.of(self, own, config());
        DataParallelTrainer parallel = DataParallelTrainer.of(world, shared, config())) {
      local.initialize(batch);
      parallel.initialize(batch);
      for (String kind = commands.readLine(); kind != null; kind = commands.readLine()) {
        System.out.println(
            "seconds " + timeStep(kind.equals("parallel") ? parallel : local, batch));
      }
      parallel.checkReplicas();
    }
  }

  private static double timeStep(Trainer trainer, Shape batch) {
    long start;
    try (NDManager manager = trainer.getManager().newSubManager()) {
      NDArray data = manager.randomNormal(batch);
      NDArray labels =
          manager.randomInteger(0, batch.get(1), new Shape(batch.get(0)), DataType.INT64);
      start = System.nanoTime();
      try (GradientCollector collector = trainer.newGradientCollector()) {
        NDList scores = trainer.forward(new NDList(data));
        collector.backward(trainer.getLoss().evaluate(new NDList(labels), scores));
      }
      trainer.step();
    }
    return (System.nanoTime() - start) / 1e9;
  }

  private static Model newModel(int layers, long width) {
    SequentialBlock network = new SequentialBlock().add(Linear.builder().setUnits(width).build());
    for (int i = 1; i < layers; i++) {
      network.add(Activation.reluBlock()).add(Linear.builder().setUnits(width).build());
    }
    Model model = Model.newInstance("timed");
    model.setBlock(network);
    return model;
  }

  /** The default optimizer is Adam. */
  private static TrainingConfig config() {
    return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss());
  }
}
