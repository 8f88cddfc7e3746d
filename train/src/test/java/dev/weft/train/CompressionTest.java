package dev.weft.train;

import static dev.weft.train.TestModels.model;
import static dev.weft.train.TestModels.set;
import static dev.weft.train.TestModels.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.ReduceOp;
import dev.weft.testing.EmulatedFabric;
import dev.weft.testing.LocalRanks;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CompressionTest {
  /** The greatest relative error of one rounding. */
  private static final Map<Compression, Double> ROUNDING =
      Map.of(Compression.BF16, 0x1p-8, Compression.F16, 0x1p-11, Compression.FP8, 0x1p-4);

  private static final List<Compression> NARROW =
      List.of(Compression.BF16, Compression.F16, Compression.FP8);
  private static final int SIZE = 3500;
  private static final int STEPS = 16;

  @ParameterizedTest
  @ValueSource(strings = {"aa", "abc", "abaab"})
  void whatRoundingLosesArrivesLater(String hosts) {
    TestModels.onHosts(hosts).run(CompressionTest::checkErrorFeedback);
  }

  @Test
  void itWorksOnAnRdmaRing() {
    EmulatedFabric.ring(4, EmulatedFabric.Profile.UC, 1)
        .ranks()
        .run(world -> checkErrorFeedback(world, Compression.FP8, false));
  }

  private static void checkErrorFeedback(Group world) {
    for (Compression compression : NARROW) {
      checkErrorFeedback(world, compression, false);
    }
    checkErrorFeedback(world, Compression.FP8, true);
  }

  /** The errors of all steps together must stay within those of one. */
  private static void checkErrorFeedback(Group world, Compression compression, boolean sharded) {
    double[] common = new Random(1).doubles(SIZE, 0.5, 1).toArray();
    int ranks = world.size();
    // Rank r has r + 1 examples, whose mean is r + 1 times the common gradient.
    double mean = (2 * ranks + 1) / 3.0;
    GradientBuckets.Builder model = model(world, SIZE, 1).bucketBytes(1).compression(compression);
    ShardedOptimizer optimizer = sharded ? model.buildSharded() : null;
    try (GradientBuckets gradients = sharded ? optimizer.gradients() : model.build()) {
      double[] total = new double[SIZE];
      for (int step = 0; step < STEPS; step++) {
        gradients.zero();
        gradients.weigh(world.rank() + 1);
        set(gradients.gradient(0), i -> common[i] * (world.rank() + 1));
        gradients.ready(1);
        gradients.ready(0);
        gradients.finish();
        if (sharded) {
          optimizer.step(shard -> shard.weights().copyFrom(shard.gradients()));
        }
        var result = sharded ? optimizer.weights(0) : gradients.gradient(0);
        Replicas.check(world, result);
        float[] average = values(result);
        for (int i = 0; i < SIZE; i++) {
          total[i] += average[i];
        }
      }
      double worst = 0;
      for (int i = 0; i < SIZE; i++) {
        worst = Math.max(worst, Math.abs(total[i] / (common[i] * mean) - STEPS));
      }
      double rounding = ROUNDING.get(compression);
      assertThat(worst).as("%s", compression).isBetween(rounding / 8, rounding * 2.2);
    }
  }

  @Test
  void gradientsOfAnyMagnitudeNeitherOverflowNorVanish() {
    double[] magnitudes = {Float.MAX_VALUE, -1e20, 65520, 449, 1, 1e-9, -1e-33, 0};
    LocalRanks.of(3)
        .run(
            world -> {
              for (Compression compression : NARROW) {
                GradientBuckets.Builder model = model(world).compression(compression);
                for (double magnitude : magnitudes) {
                  model.add("near " + magnitude, 3 * BlockCodec.BLOCK);
                }
                try (GradientBuckets gradients = model.build()) {
                  for (int step = 0; step < 3; step++) {
                    for (int p = 0; p < magnitudes.length; p++) {
                      double magnitude = magnitudes[p];
                      set(gradients.gradient(p), _ -> magnitude);
                      gradients.ready(p);
                    }
                    gradients.finish();
                    assertThat(gradients.allFinite()).isTrue();
                    for (int p = 0; p < magnitudes.length; p++) {
                      double error = 4 * ROUNDING.get(compression) * Math.abs(magnitudes[p]);
                      assertThat((double) values(gradients.gradient(p))[7])
                          .isCloseTo(magnitudes[p], within(error));
                    }
                  }
                }
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"aa", "aab"})
  void neitherAnOverflowNorAClippedSpikeReachesTheNextStep(String hosts) {
    TestModels.onHosts(hosts)
        .run(
            world -> {
              for (Compression compression : NARROW) {
                try (GradientBuckets gradients = model(world, 8).compression(compression).build()) {
                  for (double bad : new double[] {Double.NaN, Double.NEGATIVE_INFINITY}) {
                    step(gradients, i -> i == 2 && world.rank() == 1 ? bad : 1.2345e30);
                    assertThat(gradients.allFinite()).isFalse();
                    assertThat(values(gradients.gradient(0))[2]).isNaN();
                    assertThat(values(gradients.gradient(0))[3]).isCloseTo(1.2e30f, within(2e29f));
                    step(gradients, _ -> 0);
                    assertThat(values(gradients.gradient(0))).containsOnly(0);
                  }
                  step(gradients, _ -> 1.2345e9);
                  gradients.clipNorm(1);
                  step(gradients, _ -> 0);
                  assertThat(gradients.clipNorm(1)).isLessThan(3 * ROUNDING.get(compression));
                }
              }
            });
  }

  private static void step(GradientBuckets gradients, IntToDoubleFunction value) {
    gradients.zero();
    set(gradients.gradient(0), value);
    gradients.finish();
  }

  @Test
  void theNetworkCarriesAHalfOrAQuarterOfTheBytes() {
    for (String hosts : List.of("ab", "aabb")) {
      TestModels.onHosts(hosts)
          .run(
              world -> {
                double plain = bytesSent(world, Compression.NONE);
                assertThat(bytesSent(world, Compression.BF16) / plain).isBetween(0.49, 0.51);
                assertThat(bytesSent(world, Compression.FP8) / plain).isBetween(0.24, 0.26);
              });
    }
  }

  private static long bytesSent(Group world, Compression compression) {
    try (var gradients = model(world, 1 << 16).compression(compression).build()) {
      long before = tcpBytes(world);
      gradients.finish();
      return world.allReduce(tcpBytes(world) - before, ReduceOp.SUM);
    }
  }

  private static long tcpBytes(Group world) {
    Metrics.Traffic tcp = world.metrics().transports().get("tcp");
    return tcp == null ? 0 : tcp.sentBytes();
  }
}
