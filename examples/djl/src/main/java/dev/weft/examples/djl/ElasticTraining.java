package dev.weft.examples.djl;

import ai.djl.Model;
import ai.djl.ndarray.types.Shape;
import ai.djl.training.dataset.RandomAccessDataset;
import dev.weft.djl.ElasticTrainer;
import dev.weft.train.Elastic;
import java.nio.file.Path;

/**
 * Trains the classifier while ranks are killed and replaced. The optional arguments are the least
 * number of ranks to train with, and a folder for checkpoints.
 */
public final class ElasticTraining {
  public static void main(String[] args) throws Exception {
    Path data = FashionMnist.DEBIAN_DATA;
    try (Model model = Classifier.newModel(1)) {
      RandomAccessDataset training = FashionMnist.training(model.getNDManager(), data);
      RandomAccessDataset test = FashionMnist.test(model.getNDManager(), data);
      try (Elastic job = Elastic.join();
          ElasticTrainer trainer = ElasticTrainer.of(job, model, Classifier.config())) {
        configure(job, args);
        trainer.initialize(new Shape(1, FashionMnist.PIXELS));
        trainer.fit(Classifier.EPOCHS, training, test);
        System.out.println(Classifier.describe(trainer));
      }
    }
  }

  private static void configure(Elastic job, String[] args) {
    if (args.length > 0) {
      job.minSize(Integer.parseInt(args[0]));
    }
    if (args.length > 1) {
      job.checkpoints(Path.of(args[1]), 100);
    }
    job.onCommit(
        steps -> {
          if (steps % 100 == 0 && job.group().rank() == 0) {
            System.out.println("made " + steps + " steps");
          }
        });
    job.onChange(
        change ->
            System.out.println(
                "from step %d, rank %d of %d is process %d"
                    .formatted(
                        change.step(),
                        change.group().rank(),
                        change.group().size(),
                        ProcessHandle.current().pid())));
  }
}
