package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Activation;
import ai.djl.nn.Block;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.IntStream;

/** Data-parallel training on Fashion-MNIST. Any number of ranks sees the same global batches. */
public final class Train {
  public static final Path DEBIAN_DATA = Path.of("/usr/share/datasets/fashion-mnist");

  private static final int EPOCHS = 2;
  private static final int BATCH = 120;
  private static final int REPORT_EVERY = 100;

  private Train() {}

  public static void main(String[] args) throws IOException, NoSuchAlgorithmException {
    try (Group world = Weft.init()) {
      System.out.println(train(world, args.length > 0 ? Path.of(args[0]) : DEBIAN_DATA));
    }
  }

  /** Trains, and returns this rank's test accuracy and the digest of its weights, as one line. */
  public static String train(Group world, Path data) throws IOException, NoSuchAlgorithmException {
    if (BATCH % world.size() != 0) {
      throw new IllegalArgumentException(
          "use a number of ranks that divides the batch of " + BATCH);
    }
    // Otherwise DJL reports its use to a cloud service, and looks for downloads.
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("ai.djl.pytorch.num_threads", "1");
    // The ranks start apart on purpose: it is the broadcast that makes them equal.
    Engine.getInstance().setRandomSeed(1 + world.rank());
    try (Model model = Model.newInstance("fashion")) {
      model.setBlock(
          new SequentialBlock()
              .add(Linear.builder().setUnits(128).build())
              .add(Activation.reluBlock())
              .add(Linear.builder().setUnits(FashionMnist.CLASSES).build()));
      Optimizer adam = Optimizer.adam().optLearningRateTracker(Tracker.fixed(0.001f)).build();
      try (Trainer trainer =
          model.newTrainer(
              new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss()).optOptimizer(adam))) {
        trainer.initialize(new Shape(1, FashionMnist.PIXELS));
        try (DataParallel parallel = new DataParallel(world, model.getBlock())) {
          fit(world, trainer, parallel, new FashionMnist(data, "train"));
        }
        return String.format(
            Locale.ROOT,
            "rank %d: accuracy %.4f, weights %s",
            world.rank(),
            accuracy(trainer, new FashionMnist(data, "t10k")),
            digest(model.getBlock()));
      }
    }
  }

  private static void fit(Group world, Trainer trainer, DataParallel parallel, FashionMnist set) {
    List<Integer> order = new ArrayList<>(IntStream.range(0, set.size()).boxed().toList());
    int share = BATCH / world.size();
    int stepsPerEpoch = set.size() / BATCH;
    double losses = 0;
    for (int step = 0; step < EPOCHS * stepsPerEpoch; step++) {
      if (step % stepsPerEpoch == 0) {
        Collections.shuffle(order, new Random(step));
      }
      int first = step % stepsPerEpoch * BATCH + world.rank() * share;
      List<Integer> samples = order.subList(first, first + share);
      try (NDManager batch = trainer.getManager().newSubManager()) {
        try (GradientCollector collector = trainer.newGradientCollector()) {
          NDList scores = trainer.forward(new NDList(set.images(batch, samples)));
          NDArray loss = trainer.getLoss().evaluate(new NDList(set.labels(batch, samples)), scores);
          collector.backward(loss);
          losses += loss.getFloat();
        }
        parallel.averageGradients();
        trainer.step();
      }
      if ((step + 1) % REPORT_EVERY == 0) {
        double mean = world.allReduce(losses / REPORT_EVERY, ReduceOp.AVG);
        losses = 0;
        if (world.rank() == 0) {
          System.out.printf(
              Locale.ROOT, "step %d of %d: loss %.4f%n", step + 1, EPOCHS * stepsPerEpoch, mean);
        }
      }
    }
  }

  private static double accuracy(Trainer trainer, FashionMnist set) {
    List<Integer> all = IntStream.range(0, set.size()).boxed().toList();
    try (NDManager manager = trainer.getManager().newSubManager()) {
      NDArray guesses = trainer.evaluate(new NDList(set.images(manager, all))).head().argMax(1);
      return (double) guesses.eq(set.labels(manager, all)).countNonzero().getLong() / set.size();
    }
  }

  private static String digest(Block block) throws NoSuchAlgorithmException {
    MessageDigest digest = MessageDigest.getInstance("SHA-256");
    for (Parameter parameter : block.getParameters().values()) {
      digest.update(parameter.getArray().toByteBuffer());
    }
    return HexFormat.of().formatHex(digest.digest(), 0, 16);
  }
}
