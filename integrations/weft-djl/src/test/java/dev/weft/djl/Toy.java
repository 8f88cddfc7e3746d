package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import ai.djl.MalformedModelException;
import ai.djl.Model;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDArrays;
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
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.loss.Loss;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.weft.Group;
import dev.weft.train.Elastic;
import java.io.IOException;
import java.io.InputStream;
import java.util.Random;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** A small model and its data, trained by plain DJL or by this rank of a group. */
final class Toy implements AutoCloseable {
  static final int FEATURES = 5;
  static final int CLASSES = 3;
  static final Shape INPUT = new Shape(1, FEATURES);

  /** Null for plain DJL, and in an elastic job. */
  private final Group group;

  final Model model;
  final Trainer trainer;

  /** What a program does, whichever trainer it has. */
  interface Program {
    void run(Toy toy) throws Exception;
  }

  /** The choices that make a toy. */
  static final class Recipe {
    Supplier<Block> network = Toy::network;

    /** A file of the folder torchscript, which takes the place of the network. */
    String module;

    /** Unlike Adam, it shows a gradient that is off by a factor. */
    Supplier<Optimizer> optimizer =
        () ->
            Optimizer.sgd()
                .setLearningRateTracker(Tracker.fixed(0.1f))
                .optMomentum(0.5f)
                .optWeightDecays(0.01f)
                .build();

    UnaryOperator<DefaultTrainingConfig> config = UnaryOperator.identity();
    UnaryOperator<DataParallelTrainer.Builder> settings = UnaryOperator.identity();

    Toy alone() {
      return new Toy(null, this);
    }

    Toy on(Group group) {
      return new Toy(group, this);
    }

    /** Each process gets other weights, as it does in a program that sets no seed. */
    Toy in(Elastic job, int process) {
      return new Toy(job, process, this);
    }

    private Model newModel() {
      Model model = Model.newInstance("toy");
      if (module == null) {
        model.setBlock(network.get());
        return model;
      }
      try (InputStream in = Toy.class.getResourceAsStream("/torchscript/" + module)) {
        model.load(in);
        return model;
      } catch (IOException | MalformedModelException e) {
        throw new AssertionError(e);
      }
    }

    private DefaultTrainingConfig newConfig() {
      return config.apply(
          new DefaultTrainingConfig(Loss.softmaxCrossEntropyLoss()).optOptimizer(optimizer.get()));
    }

    /** Runs a program in plain DJL and on the group, and compares the weights. */
    void requireSameWeights(Group group, Program program) throws Exception {
      requireSameWeights(group, program, program, 1e-5f);
    }

    void requireSameWeights(Group group, Program alone, Program together, float tolerance)
        throws Exception {
      float[] expected;
      try (Toy toy = alone()) {
        toy.trainer.initialize(INPUT);
        float[] first = toy.weights();
        alone.run(toy);
        expected = toy.weights();
        assertThat(expected).isNotEqualTo(first);
      }
      try (Toy toy = on(group)) {
        toy.trainer.initialize(INPUT);
        together.run(toy);
        assertThat(toy.weights()).containsExactly(expected, within(tolerance));
        toy.requireSameBitsOnAllRanks();
      }
    }
  }

  private Toy(Group group, Recipe recipe) {
    this.group = group;
    Engine.getInstance().setRandomSeed(group == null ? 1 : 1 + group.rank());
    model = recipe.newModel();
    DefaultTrainingConfig config = recipe.newConfig();
    trainer =
        group == null
            ? model.newTrainer(config)
            : recipe.settings.apply(DataParallelTrainer.builder()).build(group, model, config);
  }

  private Toy(Elastic job, int process, Recipe recipe) {
    group = null;
    Engine.getInstance().setRandomSeed(1 + process);
    model = recipe.newModel();
    trainer =
        recipe.settings.apply(DataParallelTrainer.builder()).build(job, model, recipe.newConfig());
  }

  static SequentialBlock network() {
    return new SequentialBlock()
        .add(Linear.builder().setUnits(7).build())
        .add(Activation.tanhBlock())
        .add(Linear.builder().setUnits(CLASSES).build());
  }

  /** The same rows on every rank. */
  static NDArray rows(NDManager manager, int from, int to) {
    float[] values = new float[(to - from) * FEATURES];
    for (int row = from; row < to; row++) {
      Random random = new Random(row * 7919L);
      for (int i = 0; i < FEATURES; i++) {
        values[(row - from) * FEATURES + i] = (float) random.nextGaussian();
      }
    }
    return manager.create(values, new Shape(to - from, FEATURES));
  }

  static NDArray labelsOf(NDArray rows) {
    return rows.get(":, :" + CLASSES).argMax(1);
  }

  ArrayDataset.Builder examples(int count, int batch) {
    NDArray rows = rows(model.getNDManager(), 0, count);
    return new ArrayDataset.Builder()
        .setData(rows)
        .optLabels(labelsOf(rows))
        .setSampling(batch, true);
  }

  Dataset share(RandomAccessDataset dataset) {
    return group == null ? dataset : DistributedDataset.of(group, dataset);
  }

  Dataset dataset(int count, int batch) {
    return share(examples(count, batch).build());
  }

  DataParallelTrainer parallel() {
    return (DataParallelTrainer) trainer;
  }

  ElasticTrainer elastic() {
    return (ElasticTrainer) trainer;
  }

  Parameter parameter(int index) {
    return model.getBlock().getParameters().valueAt(index);
  }

  void backward(NDArray rows, GradientCollector collector) {
    try (collector) {
      NDList scores = trainer.forward(new NDList(rows));
      collector.backward(trainer.getLoss().evaluate(new NDList(labelsOf(rows)), scores));
    }
  }

  /** A backward pass on this rank's part of some rows. The last ranks may have none. */
  void backwardOnPart(int from, int to) {
    int each = Math.ceilDiv(to - from, group == null ? 1 : group.size());
    int start = from + each * (group == null ? 0 : group.rank());
    if (start < to) {
      backwardOn(start, Math.min(start + each, to));
    }
  }

  void backwardOn(int from, int to) {
    backward(rows(trainer.getManager(), from, to), trainer.newGradientCollector());
  }

  void steps(int count) {
    for (int step = 0; step < count; step++) {
      backwardOnPart(10 * step, 10 * step + 10);
      trainer.step();
    }
  }

  float[] weights() {
    NDList all = new NDList();
    model.getBlock().getParameters().values().forEach(p -> all.add(p.getArray().flatten()));
    return NDArrays.concat(all).toFloatArray();
  }

  void requireSameBitsOnAllRanks() {
    requireSameBitsIn(group);
  }

  void requireSameBitsIn(Group ranks) {
    byte[] mine = model.getNDManager().create(weights()).toByteArray();
    assertThat(ranks.allGatherBytes(mine)).allSatisfy(theirs -> assertThat(theirs).isEqualTo(mine));
  }

  @Override
  public void close() {
    trainer.close();
    model.close();
  }
}
