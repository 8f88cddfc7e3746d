package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import ai.djl.ndarray.NDArray;
import ai.djl.nn.SequentialBlock;
import ai.djl.nn.norm.BatchNorm;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingResult;
import ai.djl.training.dataset.BatchSampler;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.evaluator.Accuracy;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EarlyStoppingListener.EarlyStoppedException;
import ai.djl.training.listener.SaveModelTrainingListener;
import ai.djl.training.listener.TrainingListener;
import ai.djl.training.optimizer.Optimizer;
import ai.djl.training.tracker.Tracker;
import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.djl.RankJob.Scenario;
import dev.weft.djl.Toy.Recipe;
import dev.weft.train.Compression;
import dev.weft.train.Elastic;
import dev.weft.train.JobLeftException;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Holds a job whose ranks come and go to what plain DJL does in one process. */
class ElasticTrainerTest {
  @TestFactory
  Stream<DynamicTest> scenarios(@TempDir Path folder) throws IOException {
    return RankJob.run(ElasticTrainerTest.class, "-Dcheckpoints=" + folder);
  }

  /** What a program ends with. */
  @SuppressWarnings("ArrayRecordComponent")
  private record Result(float[] weights, TrainingResult figures) {
    static Result of(Recipe recipe, Toy.Program program) throws Exception {
      try (Toy toy = recipe.alone()) {
        toy.trainer.initialize(Toy.INPUT);
        program.run(toy);
        return new Result(toy.weights(), toy.trainer.getTrainingResult());
      }
    }

    void requireOf(Toy toy, float tolerance) {
      assertThat(toy.weights()).containsExactly(weights, within(tolerance));
      TrainingResult actual = toy.trainer.getTrainingResult();
      assertThat(actual.getEpoch()).isEqualTo(figures.getEpoch());
      assertThat(actual.getEvaluations()).containsOnlyKeys(figures.getEvaluations().keySet());
      figures
          .getEvaluations()
          .forEach(
              (name, value) ->
                  assertThat(actual.getEvaluations().get(name))
                      .as(name)
                      .isCloseTo(value, within(tolerance)));
    }
  }

  private static RandomAccessDataset inOrder(Toy toy, int examples, int batch) {
    return toy.examples(examples, batch).setSampling(batch, false).build();
  }

  /** An epoch has five steps, the last of which has two examples. */
  private static void fit(Toy toy, int epochs) throws Exception {
    RandomAccessDataset training = inOrder(toy, 42, 10);
    RandomAccessDataset validation = inOrder(toy, 23, 7);
    if (toy.trainer instanceof ElasticTrainer elastic) {
      elastic.fit(epochs, training, validation);
    } else {
      EasyTrain.fit(toy.trainer, epochs, training, validation);
    }
  }

  private static Recipe evaluated() {
    Recipe recipe = new Recipe();
    recipe.config =
        c -> c.addEvaluator(new Accuracy()).addTrainingListeners(TrainingListener.Defaults.basic());
    return recipe;
  }

  /** Its rate falls in the steps that are repeated, and it remembers that it has. */
  private static Tracker falling() {
    Tracker steps =
        Tracker.multiFactor()
            .setBaseValue(0.05f)
            .setSteps(new int[] {1, 3, 7})
            .optFactor(0.7f)
            .build();
    return Tracker.warmUp().setMainTracker(steps).optWarmUpSteps(1).build();
  }

  private static Optimizer adam() {
    return Optimizer.adam().optLearningRateTracker(falling()).optBeginNumUpdate(1).build();
  }

  private static void requireUndisturbedResult(
      Group processes, Recipe recipe, Consumer<Elastic> setUp, Toy.Program program)
      throws Exception {
    Result expected = Result.of(recipe, program);
    Churn.run(
        processes,
        recipe,
        setUp,
        toy -> {
          program.run(toy);
          expected.requireOf(toy, 1e-5f);
        });
  }

  @Scenario(leastRanks = 3)
  static void momentumAndFiguresSurviveTheLossOfEveryRank(Group processes) throws Exception {
    requireUndisturbedResult(processes, evaluated(), _ -> {}, toy -> fit(toy, 3));
  }

  @Scenario(leastRanks = 3)
  static void adamAndItsRateGoBackSeveralSteps(Group processes) throws Exception {
    try (ExecutorService loader = Executors.newSingleThreadExecutor()) {
      Recipe recipe = evaluated();
      recipe.optimizer = ElasticTrainerTest::adam;
      recipe.config = c -> evaluated().config.apply(c).optExecutorService(loader);
      requireUndisturbedResult(processes, recipe, job -> job.commitEvery(100), toy -> fit(toy, 3));
    }
  }

  @Scenario(leastRanks = 3)
  static void aShardedOptimizerIsDividedAnew(Group processes) throws Exception {
    Recipe recipe = evaluated();
    recipe.optimizer =
        () -> Optimizer.adamW().optLearningRateTracker(falling()).optWeightDecays(0.1f).build();
    recipe.settings = DataParallelTrainer.Builder::shardOptimizer;
    requireUndisturbedResult(processes, recipe, _ -> {}, toy -> fit(toy, 3));
  }

  @Scenario(leastRanks = 3)
  static void parametersMayBeFrozenAndUnfrozenBetweenCalls(Group processes) throws Exception {
    requireUndisturbedResult(
        processes,
        evaluated(),
        _ -> {},
        toy -> {
          toy.parameter(0).freeze(true);
          fit(toy, 1);
          toy.parameter(0).freeze(false);
          fit(toy, 1);
          toy.parameter(2).freeze(true);
          fit(toy, 1);
        });
  }

  @Scenario(leastRanks = 3)
  static void runningStatisticsCountEachBatchOnce(Group processes) throws Exception {
    Recipe recipe = new Recipe();
    recipe.network =
        () -> new SequentialBlock().add(BatchNorm.builder().build()).add(Toy.network());
    recipe.settings = builder -> builder.compression(Compression.BF16).skipNonFinite();
    float[] means;
    try (Toy toy = recipe.alone()) {
      toy.trainer.initialize(Toy.INPUT);
      EasyTrain.fit(toy.trainer, 3, inOrder(toy, 43, 10), null);
      means = toy.parameter(2).getArray().toFloatArray();
    }
    Churn.run(
        processes,
        recipe,
        job -> job.commitEvery(3),
        toy -> {
          toy.elastic().fit(3, inOrder(toy, 43, 10), null);
          assertThat(toy.parameter(2).getArray().toFloatArray())
              .containsExactly(means, within(1e-6f));
        });
  }

  @Scenario(leastRanks = 3)
  static void eachShuffledEpochHasEachExampleOnce(Group processes) throws Exception {
    int examples = 41;
    // For each epoch and example: the step in which it was seen, and how often.
    long[] steps = new long[3 * examples];
    long[] counts = new long[3 * examples];
    Elastic[] job = {null};
    Churn.run(
        processes,
        new Recipe(),
        joined -> {
          job[0] = joined;
          joined.state("steps", MemorySegment.ofArray(steps));
          joined.state("counts", MemorySegment.ofArray(counts));
        },
        toy ->
            toy.elastic()
                .fit(
                    3,
                    toy.examples(examples, 10).build(),
                    null,
                    batch -> {
                      long[] seen = new long[examples];
                      batch.getIndices().forEach(index -> seen[((Long) index).intValue()]++);
                      job[0].group().allReduce(seen, ReduceOp.SUM);
                      for (int i = 0; i < examples; i++) {
                        int at = (int) job[0].step() / 5 * examples + i;
                        counts[at] += seen[i];
                        steps[at] += seen[i] * (job[0].step() % 5);
                      }
                      EasyTrain.trainBatch(toy.trainer, batch);
                    }));
    assertThat(counts).containsOnly(1);
    assertThat(Arrays.copyOf(steps, examples))
        .isNotEqualTo(LongStream.range(0, examples).map(i -> i / 10).toArray())
        .isNotEqualTo(Arrays.copyOfRange(steps, examples, 2 * examples));
  }

  @Scenario(leastRanks = 3)
  static void gradientsKeepTheirMemoryFromGroupToGroup(Group processes) throws Exception {
    Elastic[] job = {null};
    Churn.run(
        processes,
        new Recipe(),
        joined -> job[0] = joined,
        toy -> {
          Set<Long> places = new HashSet<>();
          NDArray weights = toy.parameter(0).getArray();
          job[0].onCommit(_ -> places.add(Tensors.memoryOf(weights.getGradient()).address()));
          toy.elastic().fit(3, inOrder(toy, 50, 10), null);
          assertThat(places).hasSize(1);
        });
  }

  @Scenario(leastRanks = 3)
  static void newcomersKeepCountOfEpochsAndPatience(Group processes) throws Exception {
    List<Integer> saves = new ArrayList<>();
    Recipe recipe = evaluated();
    recipe.config =
        c ->
            evaluated()
                .config
                .apply(c)
                .addTrainingListeners(
                    new SaveModelTrainingListener("unused", null, 2) {
                      @Override
                      protected void saveModel(Trainer trainer) {
                        saves.add(trainer.getTrainingResult().getEpoch());
                      }
                    },
                    EarlyStoppingListener.builder()
                        .optEarlyStopPctImprovement(99)
                        .optEpochPatience(2)
                        .build());
    Toy.Program program =
        toy -> {
          try {
            fit(toy, 9);
          } catch (EarlyStoppedException e) {
            assertThat(e.getStopEpoch()).isEqualTo(3);
          }
        };
    requireUndisturbedResult(processes, recipe, _ -> {}, program);
    // First come those of plain DJL. A rank that vanishes saves nothing as it closes its trainer.
    assertThat(saves).isEqualTo(processes.rank() == 0 ? List.of(2, 3, 2, 3) : List.of(2, 3));
  }

  @Scenario(leastRanks = 3)
  static void aCheckpointResumesInMidEpochAtAnotherSize(Group processes) throws Exception {
    for (boolean sharded : List.of(false, true)) {
      Path folder = Path.of(System.getProperty("checkpoints"), "sharded-" + sharded);
      Recipe recipe = evaluated();
      recipe.optimizer = ElasticTrainerTest::adam;
      recipe.settings = builder -> sharded ? builder.shardOptimizer() : builder;
      Result expected = Result.of(recipe, toy -> fit(toy, 3));
      Consumer<Elastic> saving = job -> job.checkpoints(folder, 4);
      Consumer<Elastic> leaving =
          job ->
              job.onCommit(
                  steps -> {
                    if (steps == 6) {
                      job.leave();
                    }
                  });
      inJob(
          processes,
          3,
          recipe,
          saving.andThen(leaving),
          toy -> assertThatThrownBy(() -> fit(toy, 3)).isInstanceOf(JobLeftException.class));
      inJob(
          processes,
          1,
          recipe,
          saving,
          toy ->
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> toy.elastic().fit(3, inOrder(toy, 42, 42), null))
                  .withMessageContaining("42 examples in batches of 10"));
      List<Long> starts = new ArrayList<>();
      // The second job finds all steps made.
      for (int again = 0; again < 2; again++) {
        inJob(
            processes,
            2,
            recipe,
            saving.andThen(job -> job.onChange(change -> starts.add(change.step()))),
            toy -> {
              // The weights come from the checkpoint.
              toy.parameter(0).getArray().stopGradient().muli(0);
              fit(toy, 3);
              expected.requireOf(toy, 1e-5f);
              assertThat(starts).containsExactly(7L);
            });
      }
    }
  }

  private static void inJob(
      Group processes, int ranks, Recipe recipe, Consumer<Elastic> setUp, Toy.Program program)
      throws Exception {
    Config config = Churn.newJob(processes, ranks);
    if (processes.rank() < ranks) {
      try (Elastic job = Elastic.join(config);
          Toy toy = recipe.in(job, processes.rank())) {
        setUp.accept(job);
        toy.trainer.initialize(Toy.INPUT);
        program.run(toy);
      }
    }
  }

  @Scenario(leastRanks = 3)
  static void aProgramMayChooseItsOwnExamples(Group processes) throws Exception {
    Result expected = Result.of(new Recipe(), toy -> toy.steps(3));
    inJob(
        processes,
        2,
        new Recipe(),
        _ -> {},
        toy -> {
          toy.elastic()
              .run(
                  3,
                  (group, step) -> {
                    int start = 10 * (int) step + 5 * group.rank();
                    toy.backwardOn(start, start + 5);
                    toy.trainer.step();
                    toy.parallel().checkReplicas();
                  });
          expected.requireOf(toy, 1e-5f);
        });
  }

  private static final class Forgetful implements Tracker {
    private float rate = 1;

    @Override
    public float getNewValue(int updates) {
      rate /= 2;
      return rate;
    }
  }

  private static void requireRefused(
      Group processes, Recipe recipe, Toy.Program program, String... words) throws Exception {
    Config config = Churn.newJob(processes, 1);
    if (processes.rank() == 0) {
      assertThatThrownBy(
              () -> {
                try (Elastic job = Elastic.join(config).tries(1);
                    Toy toy = recipe.in(job, 0)) {
                  program.run(toy);
                }
              })
          .hasMessageContainingAll(words);
    }
  }

  private static void requireRefusedStep(Group processes, Toy.Program step, String... words)
      throws Exception {
    requireRefused(
        processes,
        new Recipe(),
        toy -> {
          toy.trainer.initialize(Toy.INPUT);
          toy.elastic().run(1, (_, _) -> step.run(toy));
        },
        words);
  }

  @Scenario(leastRanks = 3)
  static void whatANewcomerCouldNotGetIsRefusedByName(Group processes) throws Exception {
    Recipe recipe = new Recipe();
    recipe.optimizer = TrainingTest.Descent::new;
    requireRefused(processes, recipe, _ -> {}, "Descent", "Sgd, Adam or AdamW");
    recipe.optimizer =
        () ->
            Optimizer.sgd()
                .setLearningRateTracker(Tracker.warmUp().setMainTracker(new Forgetful()).build())
                .build();
    requireRefused(processes, recipe, _ -> {}, "Forgetful", "'rate'");

    recipe = new Recipe();
    requireRefused(processes, recipe, toy -> fit(toy, 1), "call initialize() first");
    requireRefused(processes, recipe, toy -> toy.steps(1), "inside its own fit() and run()");
    requireRefused(
        processes,
        recipe,
        toy -> {
          BatchSampler own = new BatchSampler(_ -> Collections.emptyIterator(), 2);
          toy.elastic().fit(1, toy.examples(4, 2).setSampling(own).build(), null);
        },
        "ElasticTrainerTest",
        "cannot be taken up");
    requireRefused(
        processes,
        recipe,
        toy -> {
          toy.parameter(0).freeze(true);
          toy.trainer.initialize(Toy.INPUT);
          fit(toy, 1);
          toy.parameter(0).freeze(false);
          fit(toy, 1);
        },
        "'01Linear_weight' was frozen from the start");

    requireRefusedStep(processes, toy -> toy.backwardOn(0, 2), "call the trainer's step()");
    requireRefusedStep(
        processes, toy -> toy.parameter(1).freeze(true), "'01Linear_bias' was frozen or unfrozen");
    requireRefusedStep(
        processes,
        toy -> {
          NDArray bias = toy.parameter(3).getArray();
          bias.set(new float[] {1, 2, 3});
        },
        "'03Linear_bias' has been given other memory");
  }
}
