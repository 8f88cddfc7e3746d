package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.RandomAccessDataset;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.djl.DataParallelTrainer;
import dev.weft.djl.DistributedDataset;
import java.nio.file.Path;

/** Trains a classifier of Fashion-MNIST. The argument, if any, is the folder of the data. */
public final class ManyProcesses {
  public static void main(String[] args) throws Exception {
    Path data = args.length > 0 ? Path.of(args[0]) : FashionMnist.DEBIAN_DATA;
    try (Model model = Classifier.newModel(1);
        Group world = Weft.init();
        Trainer trainer = DataParallelTrainer.of(world, model, Classifier.config())) {
      RandomAccessDataset training = FashionMnist.training(model.getNDManager(), data);
      RandomAccessDataset test = FashionMnist.test(model.getNDManager(), data);
      trainer.initialize(new Shape(1, FashionMnist.PIXELS));
      EasyTrain.fit(trainer, Classifier.EPOCHS, DistributedDataset.of(world, training), test);
      System.out.println(Classifier.describe(trainer));
    }
  }
}
