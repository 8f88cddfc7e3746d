package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.engine.Engine;
import ai.djl.metric.Metrics;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDScope;
import ai.djl.nn.Block;
import ai.djl.nn.ParallelBlock;
import ai.djl.nn.Parameter;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.core.Linear;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.Batch;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.initializer.ConstantInitializer;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.SaveModelTrainingListener;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.optimizer.Adam;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import ai.djl.translate.Batchifier;
import ai.djl.translate.StackBatchifier;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.djl.RankJob.Scenario;
import dev.weft.djl.Toy.Recipe;
import dev.weft.train.Compression;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Holds the ranks' training to what plain DJL does in one process. */
class TrainingTest {
  @TestFactory
  Stream<DynamicTest> scenarios() throws IOException {
    return RankJob.run(TrainingTest.class);
  }

  /** The last batch has two examples, which both go to rank 0. */
  private static void fit(Toy toy) throws Exception {
    EasyTrain.fit(toy.trainer, 2, toy.dataset(42, 10), null);
  }

  @Scenario
  static void aProgramMayWrapItsBatchesAnew(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              for (Batch batch : toy.trainer.iterateDataset(toy.dataset(42, 10))) {
                NDList doubled = new NDList(batch.getData().head().mul(2));
                Batchifier stack = Batchifier.STACK;
                try (Batch changed =
                    new Batch(
                        batch.getManager(),
                        doubled,
                        batch.getLabels(),
                        batch.getSize(),
                        stack,
                        stack,
                        0,
                        0)) {
                  EasyTrain.trainBatch(toy.trainer, changed);
                }
                toy.trainer.step();
              }
            });
  }

  @Scenario
  static void fitGivesTheWeightsAndFiguresOfOneProcess(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.config =
        c -> c.addEvaluator(new Accuracy()).addTrainingListeners(TrainingListener.Defaults.basic());
    List<Map<String, Float>> results = new ArrayList<>();
    recipe.requireSameWeights(
        group,
        toy -> {
          toy.trainer.setMetrics(new Metrics());
          EasyTrain.fit(toy.trainer, 2, toy.dataset(41, 10), toy.dataset(23, 7));
          Map<String, Float> result =
              new HashMap<>(toy.trainer.getTrainingResult().getEvaluations());
          assertThat(toy.trainer.getMetrics().getMetric("train_epoch_Accuracy")).hasSize(2);
          result.put("mean", (float) toy.trainer.getMetrics().mean("train_epoch_Accuracy"));
          results.add(result);
        });
    assertThat(results.get(1)).containsOnlyKeys(results.get(0).keySet()).hasSize(7);
    results
        .get(0)
        .forEach((k, v) -> assertThat(results.get(1).get(k)).as(k).isCloseTo(v, within(1e-5f)));
  }

  @Scenario
  static void batchesMayBeSmallerThanTheGroup(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(group, toy -> EasyTrain.fit(toy.trainer, 1, toy.dataset(5, 2), null));
  }

  @Scenario
  static void batchesMayBeLoadedAheadAndRecordByRecord(Group group) throws Exception {
    try (ExecutorService loader = Executors.newSingleThreadExecutor()) {
      Recipe recipe = new Recipe();
      recipe.config = config -> config.optExecutorService(loader);
      Batchifier stack = new StackBatchifier();
      recipe.requireSameWeights(
          group,
          toy -> {
            Dataset data = toy.share(toy.examples(41, 10).optDataBatchifier(stack).build());
            EasyTrain.fit(toy.trainer, 2, data, null);
          });
    }
  }

  @Scenario
  static void ownLoopMayReshapeBatchesAndUseTheEnginesCollector(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              for (Batch batch : toy.dataset(42, 10).getData(toy.model.getNDManager())) {
                try (batch;
                    NDScope _ = new NDScope()) {
                  NDArray rows = batch.getData().head().flatten().reshape(-1, Toy.FEATURES);
                  toy.backward(rows, Engine.getInstance().newGradientCollector());
                }
                toy.trainer.step();
              }
            });
  }

  @Scenario
  static void microBatchesOfAnySizeAccumulateAsInOneProcess(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              for (int start = 0; start < 60; start += 20) {
                toy.backwardOnPart(start, start + 11);
                toy.backwardOnPart(start + 11, start + 15);
                toy.backwardOnPart(start + 15, start + 16);
                toy.trainer.step();
              }
            });
  }

  @Scenario
  static void ranksThatRunOutOfDataFollowTheOthers(Group group) throws Exception {
    int ranks = group.size();
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              for (int step = 0; step < ranks; step++) {
                toy.backwardOn(20 * step + 4 * step, 20 * step + 4 * ranks);
                toy.trainer.step();
              }
            },
            toy -> {
              for (int step = 0; step <= group.rank(); step++) {
                toy.backwardOn(20 * step + 4 * group.rank(), 20 * step + 4 * group.rank() + 4);
                toy.trainer.step();
              }
              toy.parallel().finishEpoch();
            },
            1e-5f);
  }

  @Scenario
  static void statedExamplesDecideTheWeights(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              toy.backwardOn(0, 4);
              toy.trainer.step();
            },
            toy -> {
              toy.parallel().setExamples(group.rank() == 0 ? 9 : 0);
              toy.backwardOn(4 * group.rank(), 4 * group.rank() + 4);
              toy.trainer.step();
            },
            1e-5f);
  }

  @Scenario
  static void parametersMayBeFrozenAndUnfrozen(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              float[] first = toy.parameter(0).getArray().toFloatArray();
              toy.parameter(0).freeze(true);
              toy.steps(2);
              assertThat(toy.parameter(0).getArray().toFloatArray()).isEqualTo(first);
              toy.parameter(0).freeze(false);
              toy.steps(2);
              toy.parameter(2).freeze(true);
              toy.steps(2);
              toy.parameter(2).freeze(false);
              toy.steps(2);
            });
  }

  @Scenario
  static void blocksMayBeSharedAndTheTrainerInitializedByItsFirstPass(Group group) {
    Recipe recipe = new Recipe();
    recipe.config = c -> c.optInitializer(new ConstantInitializer(0.25f), Parameter.Type.BIAS);
    recipe.network =
        () -> {
          Block twice = Linear.builder().setUnits(Toy.FEATURES).build();
          return new SequentialBlock().add(twice).add(twice).add(Toy.network());
        };
    float[] expected;
    try (Toy toy = recipe.alone()) {
      toy.steps(3);
      expected = toy.weights();
    }
    try (Toy toy = recipe.on(group)) {
      toy.steps(3);
      assertThat(toy.weights()).containsExactly(expected, within(1e-5f));
    }
  }

  @Scenario
  static void aTorchScriptModuleTrainsAsInOneProcess(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.module = "traced.pt";
    recipe.requireSameWeights(group, TrainingTest::fit);
    recipe.settings = DataParallelTrainer.Builder::shardOptimizer;
    recipe.requireSameWeights(group, TrainingTest::fit);
  }

  /** Plain DJL updates such a tensor twice, the second time with a gradient of zero. */
  @Scenario
  static void tiedWeightsAreUpdatedOnce(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.module = "tied.pt";
    recipe.optimizer = () -> Optimizer.sgd().setLearningRateTracker(Tracker.fixed(0.1f)).build();
    recipe.requireSameWeights(group, TrainingTest::fit);
  }

  @Scenario
  static void aModelThatOnlyRankZeroLoadedIsResumed(Group group) throws Exception {
    ByteArrayOutputStream saved = new ByteArrayOutputStream();
    float[] expected;
    try (Toy toy = new Recipe().alone()) {
      toy.steps(2);
      toy.model.getBlock().saveParameters(new DataOutputStream(saved));
      expected = toy.weights();
    }
    try (Toy toy = new Recipe().on(group)) {
      if (group.rank() == 0) {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(saved.toByteArray()));
        toy.model.getBlock().loadParameters(toy.model.getNDManager(), in);
      }
      toy.trainer.initialize(Toy.INPUT);
      assertThat(toy.weights()).isEqualTo(expected);
      toy.steps(2);
      toy.requireSameBitsOnAllRanks();
    }
  }

  @Scenario
  static void aParameterMayBeUsedOnOneRankOnly(Group group) throws Exception {
    int[] branch = {0};
    Recipe recipe = new Recipe();
    recipe.network =
        () -> new ParallelBlock(all -> all.get(branch[0]), List.of(Toy.network(), Toy.network()));
    recipe.requireSameWeights(
        group,
        toy -> {
          for (int step = 0; step < 3; step++) {
            for (int rank = 0; rank < group.size(); rank++) {
              branch[0] = Math.min(rank, 1);
              NDArray rows = Toy.rows(toy.trainer.getManager(), 4 * rank, 4 * rank + 4);
              try (var collector = toy.trainer.newGradientCollector()) {
                NDList scores = toy.trainer.forward(new NDList(rows));
                NDList labels = new NDList(Toy.labelsOf(rows));
                collector.backward(
                    toy.trainer.getLoss().evaluate(labels, scores).div(group.size()));
              }
            }
            toy.trainer.step();
          }
        },
        toy -> {
          branch[0] = Math.min(group.rank(), 1);
          for (int step = 0; step < 3; step++) {
            toy.backwardOn(4 * group.rank(), 4 * group.rank() + 4);
            toy.trainer.step();
          }
        },
        1e-5f);
  }

  @Scenario
  static void aGradientThatTheProgramReplacesIsUsed(Group group) throws Exception {
    new Recipe()
        .requireSameWeights(
            group,
            toy -> {
              toy.steps(1);
              toy.backwardOnPart(0, 6);
              toy.parameter(3).getArray().getGradient().set(new float[] {1, 2, 3});
              toy.trainer.step();
              toy.steps(2);
            });
  }

  @Scenario
  static void gradientsStayInOnePlaceWithNoCopy(Group group) {
    try (Toy toy = new Recipe().on(group)) {
      toy.steps(1);
      List<Long> places = gradientAddresses(toy);
      toy.backwardOnPart(0, 6);
      assertThat(gradientAddresses(toy)).isEqualTo(places);
      assertThat(places.getLast() - places.getFirst()).isBetween(-512L, 512L);
    }
  }

  private static List<Long> gradientAddresses(Toy toy) {
    return toy.model.getBlock().getParameters().values().stream()
        .map(parameter -> Tensors.memoryOf(parameter.getArray().getGradient()).address())
        .toList();
  }

  /** Plain descent, after which it zeroes the gradients, as DJL asks of an optimizer. */
  static final class Descent extends Optimizer {
    Descent() {
      super(Optimizer.adam());
    }

    @Override
    public void update(String id, NDArray weight, NDArray gradient) {
      weight.subi(gradient.mul(0.1f));
      weight.getGradient().muli(0);
    }
  }

  @Scenario
  static void theProgramsOwnOptimizerWorks(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.optimizer = Descent::new;
    recipe.requireSameWeights(group, TrainingTest::fit);
  }

  @Scenario
  static void aShardedOptimizerMatchesWithAnNthOfTheState(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.settings = DataParallelTrainer.Builder::shardOptimizer;
    recipe.requireSameWeights(group, TrainingTest::fit);
    recipe.optimizer = () -> Optimizer.adamW().optWeightDecays(0.1f).build();
    recipe.requireSameWeights(group, TrainingTest::fit);
    List<Adam> made = new ArrayList<>();
    recipe.optimizer =
        () -> {
          made.add(Optimizer.adam().build());
          return made.getLast();
        };
    recipe.requireSameWeights(group, TrainingTest::fit);
    long whole = stateSize(made.get(0));
    assertThat(stateSize(made.get(1))).isCloseTo(whole / group.size(), within(1L));
    assertThat(group.allReduce(stateSize(made.get(1)), ReduceOp.SUM)).isEqualTo(whole);
  }

  private static long stateSize(Adam adam) throws ReflectiveOperationException {
    Field means = Adam.class.getDeclaredField("means");
    means.setAccessible(true);
    return ((Map<?, ?>) means.get(adam))
        .values().stream()
            .flatMap(byDevice -> ((Map<?, ?>) byDevice).values().stream())
            .mapToLong(state -> ((NDArray) state).size())
            .sum();
  }

  @Scenario
  static void clippingUsesTheNormOfTheGlobalGradient(Group group) throws Exception {
    for (boolean sharded : List.of(false, true)) {
      Recipe recipe = new Recipe();
      recipe.settings = b -> (sharded ? b.shardOptimizer() : b).clipNorm(0.05);
      double[] norm = {0};
      recipe.requireSameWeights(
          group,
          toy -> {
            toy.backwardOnPart(0, 10);
            List<NDArray> gradients =
                toy.model.getBlock().getParameters().values().stream()
                    .map(parameter -> parameter.getArray().getGradient())
                    .toList();
            norm[0] =
                Math.sqrt(gradients.stream().mapToDouble(g -> g.square().sum().getFloat()).sum());
            gradients.forEach(gradient -> gradient.muli(0.05 / norm[0]));
            toy.trainer.step();
          },
          toy -> {
            toy.steps(1);
            assertThat(toy.parallel().getGradientNorm()).isCloseTo(norm[0], within(1e-5));
          },
          1e-6f);
      assertThat(norm[0]).isGreaterThan(0.1);
    }
  }

  @Scenario
  static void compressedTrainingStaysClose(Group group) throws Exception {
    for (Compression type : List.of(Compression.BF16, Compression.F16, Compression.FP8)) {
      for (boolean sharded : List.of(false, true)) {
        Recipe recipe = new Recipe();
        recipe.settings = b -> (sharded ? b.shardOptimizer() : b).compression(type);
        float tolerance = type == Compression.FP8 ? 2e-2f : 2e-3f;
        recipe.requireSameWeights(group, TrainingTest::fit, TrainingTest::fit, tolerance);
      }
    }
  }

  private static Recipe normalised() {
    Recipe recipe = new Recipe();
    recipe.network =
        () -> new SequentialBlock().add(BatchNorm.builder().build()).add(Toy.network());
    return recipe;
  }

  @Scenario
  static void runningStatisticsStayInStep(Group group) throws Exception {
    float[] means;
    // A last batch of three would leave ranks with one example, which PyTorch refuses.
    try (Toy toy = normalised().alone()) {
      toy.trainer.initialize(Toy.INPUT);
      EasyTrain.fit(toy.trainer, 2, toy.dataset(43, 10), null);
      means = toy.parameter(2).getArray().toFloatArray();
    }
    try (Toy toy = normalised().on(group)) {
      toy.trainer.initialize(Toy.INPUT);
      EasyTrain.fit(toy.trainer, 2, toy.dataset(43, 10), null);
      assertThat(toy.parameter(2).getType()).isEqualTo(Parameter.Type.RUNNING_MEAN);
      assertThat(toy.parameter(2).getArray().toFloatArray()).containsExactly(means, within(1e-6f));
      assertThat(toy.parameter(3).getArray().toFloatArray()).doesNotContain(1f);
      toy.requireSameBitsOnAllRanks();
    }
  }

  @Scenario
  static void aStepWithNanOnOneRankIsSkippedOnAll(Group group) {
    for (boolean sharded : List.of(false, true)) {
      Recipe recipe = normalised();
      recipe.settings = b -> (sharded ? b.shardOptimizer() : b).skipNonFinite();
      try (Toy toy = recipe.on(group)) {
        toy.steps(1);
        float[] before = toy.weights();
        NDArray rows = Toy.rows(toy.trainer.getManager(), 0, 4);
        toy.backward(
            group.rank() == group.size() - 1 ? rows.mul(Float.NaN) : rows,
            toy.trainer.newGradientCollector());
        toy.trainer.step();
        assertThat(toy.parallel().getGradientNorm()).isNaN();
        assertThat(toy.weights()).isEqualTo(before);
        toy.steps(1);
        assertThat(toy.parallel().getGradientNorm()).isFinite();
        assertThat(Arrays.equals(toy.weights(), before)).isFalse();
      }
    }
  }

  @Scenario
  static void allRanksStopEarlyAndOnlyRankZeroSaves(Group group) {
    int[] saves = {0};
    SaveModelTrainingListener saver =
        new SaveModelTrainingListener("unused") {
          @Override
          protected void saveModel(Trainer trainer) {
            saves[0]++;
          }
        };
    int millis = group.rank() == group.size() - 1 ? 0 : Integer.MAX_VALUE;
    Recipe recipe = new Recipe();
    recipe.config =
        c ->
            c.addTrainingListeners(TrainingListener.Defaults.basic())
                .addTrainingListeners(
                    saver, EarlyStoppingListener.builder().optMaxMillis(millis).build());
    try (Toy toy = recipe.on(group)) {
      assertThatThrownBy(() -> fit(toy))
          .isInstanceOfSatisfying(
              EarlyStoppingListener.EarlyStoppedException.class,
              e -> assertThat(e.getStopEpoch()).isEqualTo(1));
    }
    assertThat(saves[0]).isEqualTo(group.rank() == 0 ? 1 : 0);
  }
}
