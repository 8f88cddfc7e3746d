package dev.weft.djl;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.djl.Device;
import ai.djl.engine.Engine;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import ai.djl.nn.Parameter;
import ai.djl.nn.core.Linear;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.GradientCollector;
import ai.djl.training.Trainer;
import ai.djl.training.dataset.ArrayDataset;
import ai.djl.training.dataset.Dataset;
import ai.djl.training.dataset.RandomAccessDataset;
import ai.djl.training.loss.Loss;
import dev.weft.Group;
import dev.weft.PeerLostException;
import dev.weft.Weft;
import dev.weft.djl.RankJob.Scenario;
import dev.weft.djl.Toy.Recipe;
import dev.weft.train.ReplicaMismatchException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;

/** What is refused, and what happens when things are closed or lost under a trainer. */
class MisuseTest {
  @TestFactory
  Stream<DynamicTest> scenarios() throws IOException {
    return RankJob.run(MisuseTest.class);
  }

  @Test
  void survivorsNameADeadRankAndTrainOnWithANewTrainer() throws IOException {
    assertThat(RankJob.launch(LosesARank.class, List.of()).subList(0, 2))
        .allSatisfy(rank -> assertThat(rank.succeeded()).contains("trained on"));
  }

  static final class LosesARank {
    public static void main(String[] args) {
      try (Group world = Weft.init();
          Toy toy = new Recipe().on(world)) {
        toy.steps(2);
        toy.backwardOnPart(0, 9);
        if (world.rank() == 2) {
          world.recvBytes(0);
          world.recvBytes(1);
          Runtime.getRuntime().halt(1);
        }
        assertThatThrownBy(
                () -> {
                  world.sendBytes(new byte[1], 2);
                  toy.trainer.step();
                })
            .isInstanceOfSatisfying(
                PeerLostException.class, e -> assertThat(e.culprits()).containsExactly(2));
        toy.trainer.close();
        try (Group rest = world.shrink();
            DataParallelTrainer next = DataParallelTrainer.of(rest, toy.model, plainConfig())) {
          next.initialize(Toy.INPUT);
          assertThat(toy.parameter(0).getArray().getGradient().toFloatArray()).containsOnly(0f);
          stepOnSum(next, toy.parameter(0).getArray());
          next.checkReplicas();
          System.out.println("trained on");
        }
      }
    }
  }

  private static DefaultTrainingConfig plainConfig() {
    return new DefaultTrainingConfig(Loss.l2Loss());
  }

  private static void stepOnSum(Trainer trainer, NDArray weights) {
    trainer.initialize(Toy.INPUT);
    try (GradientCollector collector = trainer.newGradientCollector()) {
      collector.backward(weights.sum());
    }
    trainer.step();
  }

  @Scenario
  static void tensorsOutliveEveryOrderOfClosing(Group parent) throws Exception {
    for (String order : List.of("gtm", "gmt", "tgm", "tmg", "mgt", "mtg")) {
      try (NDManager outer = NDManager.newBaseManager()) {
        Group group = parent.split(0, 0);
        Recipe recipe = new Recipe();
        recipe.settings = b -> order.startsWith("t") ? b.shardOptimizer() : b;
        Toy toy = recipe.on(group);
        toy.steps(2);
        NDArray weights = toy.parameter(0).getArray();
        NDArray view = weights.getGradient().reshape(-1);
        float[] trained = weights.toFloatArray();
        outer.attachAll(weights, view);
        Map<Character, AutoCloseable> parts = Map.of('g', group, 't', toy.trainer, 'm', toy.model);
        for (int i = 0; i < order.length(); i++) {
          parts.get(order.charAt(i)).close();
          System.gc();
          assertThat(view.toFloatArray()).containsOnly(0f);
          assertThat(weights.getGradient().addi(1).subi(1).toFloatArray()).containsOnly(0f);
          assertThat(weights.toFloatArray()).isEqualTo(trained);
          assertThatIllegalStateException().isThrownBy(toy.trainer::step);
        }
      }
    }
  }

  @Scenario
  static void theModelTrainsOnWithItsUnusedGradientsAfterTheTrainerCloses(Group group) {
    try (Toy toy = new Recipe().on(group)) {
      toy.steps(1);
      toy.backwardOn(0, 4);
      NDArray weights = toy.parameter(0).getArray();
      float[] gradient = weights.getGradient().toFloatArray();
      float[] before = weights.toFloatArray();
      toy.trainer.close();
      assertThat(weights.getGradient().toFloatArray()).isEqualTo(gradient).doesNotContain(0f);
      try (Trainer plain = toy.model.newTrainer(plainConfig())) {
        stepOnSum(plain, weights);
      }
      assertThat(weights.toFloatArray()).isNotEqualTo(before);
    }
  }

  @Scenario
  static void closingGivesTheMemoryBack(Group group) throws IOException {
    Recipe recipe = new Recipe();
    recipe.network = () -> Toy.network().add(linear(1024)).add(linear(2048));
    try (Toy toy = recipe.on(group)) {
      toy.steps(2);
      long address = Tensors.memoryOf(toy.parameter(6).getArray().getGradient()).address();
      assertThat(residentKibAt(address)).isGreaterThan(8000);
      toy.trainer.close();
      assertThat(residentKibAt(address)).isLessThan(3000);
    }
  }

  private static long residentKibAt(long address) throws IOException {
    boolean inside = false;
    for (String line : Files.readAllLines(Path.of("/proc/self/smaps"))) {
      String[] words = line.split("[- ]+", -1);
      if (!words[0].endsWith(":")) {
        inside =
            Long.parseUnsignedLong(words[0], 16) <= address
                && address < Long.parseUnsignedLong(words[1], 16);
      } else if (inside && words[0].equals("Rss:")) {
        return Long.parseLong(words[1]);
      }
    }
    throw new AssertionError("nothing is mapped there");
  }

  private static long batchesOf(Toy toy, Dataset dataset) throws Exception {
    return StreamSupport.stream(toy.trainer.iterateDataset(dataset).spliterator(), false).count();
  }

  private static Linear linear(int units) {
    return Linear.builder().setUnits(units).build();
  }

  private static void requireRefusedAtStart(Group group, Recipe recipe, String... words) {
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> {
              try (Toy toy = recipe.on(group)) {
                toy.trainer.initialize(Toy.INPUT);
              }
            })
        .withMessageContainingAll(words);
  }

  @Scenario
  static void whatIsNotSupportedIsNamed(Group group) {
    Recipe recipe = new Recipe();
    recipe.config = config -> config.optDevices(new Device[] {Device.gpu()});
    requireRefusedAtStart(group, recipe, "gpu(0)", "only the CPU");

    recipe = new Recipe();
    recipe.optimizer = TrainingTest.Descent::new;
    recipe.settings = DataParallelTrainer.Builder::shardOptimizer;
    requireRefusedAtStart(group, recipe, "Descent", "cannot be sharded");

    recipe = new Recipe();
    recipe.config =
        c -> c.optInitializer((m, s, _) -> m.ones(s, DataType.FLOAT64), Parameter.Type.BIAS);
    requireRefusedAtStart(group, recipe, "'01Linear_bias' is float64");

    recipe.config =
        c ->
            c.optInitializer(
                (m, s, _) -> m.ones(new Shape(s.get(1), s.get(0))).transpose(),
                Parameter.Type.WEIGHT);
    requireRefusedAtStart(group, recipe, "'01Linear_weight' is not contiguous");
  }

  @Scenario(leastRanks = 2)
  static void ranksThatDifferAreNamedOnAll(Group group) {
    boolean odd = group.rank() == 1;
    Recipe recipe = new Recipe();
    recipe.network = () -> Toy.network().add(linear(odd ? 4 : 3));
    requireRefusedAtStart(group, recipe, "'04Linear_weight' (3, 3)", "rank 1", "(4, 3)");

    recipe = new Recipe();
    recipe.settings = builder -> odd ? builder.clipNorm(1) : builder;
    requireRefusedAtStart(group, recipe, "no clipNorm()", "rank 1 has clipNorm(1.0)");

    try (Toy toy = new Recipe().on(group)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> toy.trainer.iterateDataset(toy.dataset(odd ? 9 : 10, 5)))
          .withMessageContaining("10 examples, but rank 1 has 9 examples");
      toy.steps(1);
      toy.parameter(1).freeze(odd);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> toy.steps(1))
          .withMessageContaining("rank 1 has '01Linear_bias' frozen");
    }
  }

  @Scenario
  static void aTorchScriptModuleWithRunningStatisticsIsRefused(Group group) {
    Recipe recipe = new Recipe();
    recipe.module = "normalised.pt";
    try (Toy toy = recipe.on(group)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> toy.steps(1))
          .withMessageContaining("TorchScript module changes its buffers");
    }
  }

  @Scenario(leastRanks = 2)
  static void ranksThatSplitTheirDataDifferentlyAreRefused(Group group) throws Exception {
    // A toy seeds DJL with its rank.
    try (Toy toy = new Recipe().on(group)) {
      Dataset own = toy.share(toy.examples(50, 10).build().randomSplit(4, 1)[0]);
      assertThatIllegalArgumentException()
          .isThrownBy(() -> toy.trainer.iterateDataset(own))
          .withMessageContainingAll("different data as example", "setRandomSeed");
      Engine.getInstance().setRandomSeed(7);
      Dataset common = toy.share(toy.examples(50, 10).build().randomSplit(4, 1)[0]);
      assertThat(batchesOf(toy, common)).isEqualTo(4);
    }
  }

  @Scenario(leastRanks = 2)
  static void examplesMayDifferByRoundingOrAtRandom(Group group) throws Exception {
    try (Toy toy = new Recipe().on(group)) {
      Random noise = new Random(group.rank());
      for (DoubleSupplier factor :
          List.<DoubleSupplier>of(() -> 1 + 1e-6 * group.rank(), noise::nextDouble)) {
        RandomAccessDataset changed =
            new ArrayDataset(toy.examples(20, 10)) {
              @Override
              public ai.djl.training.dataset.Record get(NDManager manager, long index) {
                var example = super.get(manager, index);
                example.getData().set(0, example.getData().head().mul(factor.getAsDouble()));
                return example;
              }
            };
        assertThat(batchesOf(toy, toy.share(changed))).isEqualTo(2);
      }
    }
  }

  @Scenario(leastRanks = 2)
  static void weightsChangedOnOneRankAreFoundInTheFirstStep(Group group) {
    try (Toy toy = new Recipe().on(group)) {
      toy.trainer.initialize(Toy.INPUT);
      toy.parameter(3).getArray().addi(group.rank() == 1 ? 1 : 0);
      assertThatThrownBy(() -> toy.steps(1))
          .isInstanceOf(ReplicaMismatchException.class)
          .hasMessageContaining("03Linear_bias");
    }
  }

  @Scenario
  static void stepsThatWouldGoWrongAreRefused(Group group) throws Exception {
    Recipe recipe = new Recipe();
    recipe.settings = DataParallelTrainer.Builder::shardOptimizer;
    try (Toy toy = recipe.on(group)) {
      toy.trainer.initialize(Toy.INPUT);
      assertThatIllegalStateException()
          .isThrownBy(toy.trainer::step)
          .withMessageContaining("call backward()");
      toy.steps(1);
      toy.parameter(0).freeze(true);
      assertThatIllegalStateException()
          .isThrownBy(() -> toy.steps(1))
          .withMessageContaining("sharded optimizer");

      ByteArrayOutputStream saved = new ByteArrayOutputStream();
      toy.model.getBlock().saveParameters(new DataOutputStream(saved));
      DataInputStream in = new DataInputStream(new ByteArrayInputStream(saved.toByteArray()));
      toy.model.getBlock().loadParameters(toy.model.getNDManager(), in);
      assertThatIllegalArgumentException()
          .isThrownBy(toy.trainer::step)
          .withMessageContaining("load the model first");
    }
  }

  @Scenario(leastRanks = 2)
  static void unevenAccumulationNeedsTheTrainersCollector(Group parent) {
    try (Group group = parent.split(0, 0);
        Toy toy = new Recipe().on(group)) {
      for (int pass = 0; pass < 2; pass++) {
        NDArray rows = Toy.rows(toy.trainer.getManager(), 0, group.rank() == 0 ? 2 : 4);
        toy.backward(rows, Engine.getInstance().newGradientCollector());
      }
      assertThatIllegalStateException()
          .isThrownBy(toy.trainer::step)
          .withMessageContaining("trainer.newGradientCollector()");
    }
  }
}
