package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.nn.Activation;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingResult;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import java.util.Locale;
import java.util.zip.CRC32;

/** The network that the examples train, and how. Nothing here knows of Weft. */
final class Classifier {
  static final int EPOCHS = Integer.getInteger("epochs", 2);
  static final int STEPS = EPOCHS * Math.ceilDiv(60_000, FashionMnist.BATCH);

  private Classifier() {}

  /** Otherwise DJL reports its use to a cloud service, and looks for downloads. */
  static void keepDjlOffline() {
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("ai.djl.offline", "true");
  }

  /** The seed decides the first weights and the order of the examples. */
  static Model newModel(int seed) {
    keepDjlOffline();
    // A model this small gains nothing from more threads, which get in the way of other ranks.
    System.setProperty("ai.djl.pytorch.num_threads", "1");
    Engine.getInstance().setRandomSeed(seed);
    Model model = Model.newInstance("fashion");
    model.setBlock(
        new SequentialBlock()
            .add(Linear.builder().setUnits(128).build())
            .add(Activation.geluBlock())
            .add(Linear.builder().setUnits(FashionMnist.CLASSES).build()));
    return model;
  }

  static DefaultTrainingConfig config() {
    Tracker rate =
        Tracker.cosine().setBaseValue(0.1f).optFinalValue(0.001f).setMaxUpdates(STEPS).build();
    return new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss())
        .optOptimizer(Optimizer.sgd().setLearningRateTracker(rate).optMomentum(0.9f).build())
        .addEvaluator(new Accuracy())
        .addTrainingListeners(TrainingListener.Defaults.basic());
  }

  /** The last epoch's figures, and a checksum of the weights. */
  static String describe(Trainer trainer) {
    CRC32 checksum = new CRC32();
    for (Parameter parameter : trainer.getModel().getBlock().getParameters().values()) {
      checksum.update(parameter.getArray().toByteBuffer());
    }
    TrainingResult result = trainer.getTrainingResult();
    return String.format(
        Locale.ROOT,
        "accuracy %.4f, weights %08x, training loss %.6f, test loss %.6f",
        result.getValidateEvaluation("Accuracy"),
        checksum.getValue(),
        result.getTrainLoss(),
        result.getValidateLoss());
  }
}
