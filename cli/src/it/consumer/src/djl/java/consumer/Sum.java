package consumer;

import ai.djl.Model;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.initializer.ConstantInitializer;
import ai.djl.training.loss.Loss;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.djl.DataParallelTrainer;

/** Gives every rank the first weight of rank 0, which is 3. */
public final class Sum {
  private Sum() {}

  public static void main(String[] args) {
    System.setProperty("OPT_OUT_TRACKING", "true");
    System.setProperty("ai.djl.offline", "true");
    try (Group world = Weft.init();
        Model model = Model.newInstance("line")) {
      model.setBlock(Linear.builder().setUnits(1).optBias(false).build());
      TrainingConfig config =
          new DefaultTrainingConfig(Loss.l2Loss())
              .optInitializer(new ConstantInitializer(3 + world.rank()), Parameter.Type.WEIGHT);
      try (Trainer trainer = DataParallelTrainer.of(world, model, config)) {
        trainer.initialize(new Shape(1, 1));
        float weight = model.getBlock().getParameters().valueAt(0).getArray().getFloat(0, 0);
        System.out.println("rank " + world.rank() + ": " + weight);
      }
    }
  }
}
