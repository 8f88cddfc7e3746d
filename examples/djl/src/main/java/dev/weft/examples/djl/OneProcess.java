package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.RandomAccessDataset;
import java.nio.file.Path;

/** Trains a classifier of Fashion-MNIST. The argument, if any, is the folder of the data. */
public final class OneProcess {
  public static void main(String[] args) throws Exception {
    Path data = args.length > 0 ? Path.of(args[0]) : FashionMnist.DEBIAN_DATA;
    try (Model model = Classifier.newModel(1);
        Trainer trainer = model.newTrainer(Classifier.config())) {
      RandomAccessDataset training = FashionMnist.training(model.getNDManager(), data);
      RandomAccessDataset test = FashionMnist.test(model.getNDManager(), data);
      trainer.initialize(new Shape(1, FashionMnist.PIXELS));
      EasyTrain.fit(trainer, Classifier.EPOCHS, training, test);
      System.out.println(Classifier.describe(trainer));
    }
  }
}
