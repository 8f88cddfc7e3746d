package dev.weft.train;

import static dev.weft.train.TestModels.add;
import static dev.weft.train.TestModels.expected;
import static dev.weft.train.TestModels.model;
import static dev.weft.train.TestModels.set;
import static dev.weft.train.TestModels.values;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.within;

import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GradientBucketsTest {
  private static final long[] SIZES = {5, 1000, 0, 1, 33, 4097, 16, 2};

  @ParameterizedTest
  @CsvSource({"1, shm", "2, shm", "3, shm", "3, tcp"})
  void ranksMarkInTheirOwnOrdersBetweenTheirOwnCalls(int size, String transport) {
    LocalRanks.of(size)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              Random random = new Random(world.rank());
              List<Integer> order = new ArrayList<>(IntStream.range(0, 8).boxed().toList());
              try (GradientBuckets gradients = model(world, SIZES).bucketBytes(100).build()) {
                for (int step = 0; step < 20; step++) {
                  int base = step;
                  Collections.shuffle(order, random);
                  for (int p : order) {
                    set(gradients.gradient(p), i -> base + p + i + 2 * world.rank());
                    gradients.ready(p);
                    assertThat(world.allReduce(1L, ReduceOp.SUM)).isEqualTo(size);
                  }
                  gradients.finish();
                  for (int p : order) {
                    assertThat(gradients.gradient(p).address() % 64).isZero();
                    assertThat(values(gradients.gradient("p" + p)))
                        .isEqualTo(expected(SIZES[p], i -> base + p + i + size - 1));
                  }
                }
              }
            });
  }

  @Test
  void aFullBucketIsAveragedBeforeTheOthersAreReadyInTheOrderOfTheLastStep() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 4, 4, 4).bucketBytes(1).build()) {
                // The last parameter leads at first. The second step teaches another order.
                int[][] orders = {{2, 1, 0}, {0, 2, 1}, {0, 2, 1}};
                for (int step = 0; step < orders.length; step++) {
                  for (int p : orders[step]) {
                    set(gradients.gradient(p), _ -> 2 * world.rank());
                    gradients.ready(p);
                    if (step != 1) {
                      spinUntilItIsOne(gradients.gradient(p));
                    }
                  }
                  gradients.finish();
                  assertThat(values(gradients.gradient(1))).containsOnly(1);
                }
              }
            });
  }

  private static void spinUntilItIsOne(MemorySegment gradient) throws InterruptedException {
    while (gradient.get(JAVA_FLOAT, 0) != 1) {
      Thread.sleep(1);
    }
  }

  @Test
  void awaitGivesOneAverageEarlyEvenIfNothingWasMarked() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 40, 4, 4).bucketBytes(1).build()) {
                for (int step = 0; step < 3; step++) {
                  gradients.zero();
                  IntStream.range(0, 3).forEach(p -> add(gradients.gradient(p), 2 * world.rank()));
                  gradients.await("p1");
                  assertThat(values(gradients.gradient(1))).containsOnly(1);
                  assertThatIllegalStateException()
                      .isThrownBy(() -> gradients.ready(0))
                      .withMessageContaining("'p0' was marked ready after await()");
                  gradients.finish();
                  gradients.await(0);
                  assertThat(values(gradients.gradient(0))).containsOnly(1);
                }
              }
            });
  }

  @Test
  void severalThreadsMayMark() {
    long[] sizes = new long[200];
    Arrays.fill(sizes, 3);
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, sizes).bucketBytes(60).build()) {
                for (int step = 0; step < 5; step++) {
                  IntStream.range(0, sizes.length)
                      .parallel()
                      .forEach(
                          p -> {
                            set(gradients.gradient(p), _ -> p + 2 * world.rank());
                            gradients.ready(p);
                          });
                  gradients.finish();
                  for (int p = 0; p < sizes.length; p++) {
                    assertThat(values(gradients.gradient(p))).containsOnly(p + 1);
                  }
                }
              }
            });
  }

  @Test
  void microBatchesAccumulateAndUnusedParametersCountAsZero() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 3, 3, 3, 3).bucketBytes(1).build()) {
                for (int step = 0; step < 3; step++) {
                  gradients.zero();
                  // Everyone uses p3; p2 is in the first micro-batch only, and p1 on rank 1 only.
                  for (int micro = 0; micro < 3; micro++) {
                    gradients.setSync(micro == 2);
                    boolean[] used = {false, world.rank() == 1, micro == 0, true};
                    for (int p = 3; p >= 0; p--) {
                      if (used[p]) {
                        add(gradients.gradient(p), 1 + world.rank());
                        gradients.ready(p);
                      }
                    }
                  }
                  gradients.finish();
                  assertThat(IntStream.range(0, 4).mapToObj(p -> values(gradients.gradient(p))[2]))
                      .containsExactly(0f, 3f, 1.5f, 4.5f);
                  assertThat(IntStream.range(0, 4).mapToObj(gradients::isUsed))
                      .containsExactly(false, true, true, true);
                }
              }
            });
  }

  @Test
  void ranksWithUnequalDataFinishTogetherWithTheMeanOverAllExamples() {
    // Each example's gradient is its value. Batches hold two examples.
    int[][] data = {{1, 2, 3, 4, 5}, {10, 20, 30}, {}};
    List<List<Float>> means =
        LocalRanks.of(3)
            .call(
                world -> {
                  List<Float> seen = new ArrayList<>();
                  try (GradientBuckets gradients = model(world, 1).build()) {
                    for (int step = 0; ; step++) {
                      var batch =
                          IntStream.of(data[world.rank()])
                              .skip(2L * step)
                              .limit(2)
                              .summaryStatistics();
                      if (gradients.weigh(batch.getCount()) == 0) {
                        return seen;
                      }
                      set(gradients.gradient(0), _ -> (double) batch.getSum() / batch.getCount());
                      if (batch.getCount() > 0) {
                        gradients.ready(0);
                      }
                      gradients.finish();
                      seen.add(values(gradients.gradient(0))[0]);
                    }
                  }
                });
    assertThat(means).containsOnly(means.getFirst());
    assertThat(means.getFirst()).containsExactly(33 / 4f, 37 / 3f, 5f);
  }

  @Test
  void clippingUsesTheNormOfAllGradientsAndLeavesNonFiniteOnesAlone() {
    LocalRanks.of(3)
        .run(
            world -> {
              try (GradientBuckets gradients = model(world, 9, 16).bucketBytes(1).build()) {
                add(gradients.gradient(0), 1e30 * world.rank());
                add(gradients.gradient(1), 1e30);
                gradients.finish();
                assertThat(gradients.allFinite()).isTrue();
                assertThat(gradients.clipNorm(10)).isCloseTo(5e30, within(1e24));
                assertThat(gradients.clipNorm(11)).isCloseTo(10, within(1e-5));
                assertThat(values(gradients.gradient(1))).containsOnly(2);

                gradients.zero();
                add(gradients.gradient(0), 7);
                set(gradients.gradient(1), i -> i == 3 && world.rank() == 2 ? 1 / 0.0 : 0);
                gradients.finish();
                assertThat(gradients.allFinite()).isFalse();
                assertThat(gradients.clipNorm(1)).isInfinite();
                assertThat(values(gradients.gradient(0))).containsOnly(7);
              }
            });
  }

  @Test
  void differentModelsAreRefusedWithTheParameterAndTheRanks() {
    LocalRanks.of(3)
        .run(
            world -> {
              boolean odd = world.rank() == 2;
              List<GradientBuckets.Builder> models =
                  List.of(
                      model(world, 4).add("fc", odd ? 2 : 3, odd ? 3 : 2),
                      odd ? model(world) : model(world, 4),
                      model(world, 4).compression(odd ? Compression.F16 : Compression.NONE));
              List<String> messages = new ArrayList<>();
              for (GradientBuckets.Builder model : models) {
                var refusal = catchThrowableOfType(ReplicaMismatchException.class, model::build);
                assertThat(refusal.culprits()).containsExactly(2);
                messages.add(refusal.getMessage());
              }
              assertThat(messages.get(0))
                  .contains(
                      "ranks 0-1 have 'fc' of shape [3, 2] as parameter 1, but rank 2 has 'fc' of"
                          + " shape [2, 3] as parameter 1; rank 2 is in the minority");
              assertThat(messages.get(1)).contains("'p0'", "rank 2 has nothing more");
              assertThat(messages.get(2)).contains("rank 2 has the compression F16");
            });
  }

  @Test
  void badArgumentsAreRefused() {
    LocalRanks.of(1)
        .run(
            world -> {
              refused(() -> model(world, 1).add("p0", 2), "two parameters are named 'p0'");
              refused(() -> model(world).add("w", -2, -3), "'w' of shape [-2, -3] has a negative");
              refused(() -> model(world).add("w", 1L << 32, 1L << 32), "past 2^48 elements");
              refused(() -> model(world).add(null, 1), "the name must not be null");
              refused(() -> model(world).bucketBytes(0), "at least 1 byte");
              refused(() -> model(world).build(), "the model is empty");
              try (GradientBuckets gradients = model(world, 1, 1).build()) {
                refused(() -> gradients.ready(2), "parameters 0 to 1, not 2");
                refused(() -> gradients.gradient("q"), "no parameter is named 'q'");
                refused(() -> gradients.weigh(-1), "0 or more examples");
                refused(() -> gradients.clipNorm(Double.NaN), "above 0, not NaN");
              }
            });
  }

  @Test
  void callsOutOfTurnAreRefusedAndChangeNothing() {
    LocalRanks.of(2)
        .run(
            world -> {
              GradientBuckets gradients = model(world, 1, 1).bucketBytes(1).build();
              outOfTurn(gradients::allFinite, "call finish()");
              gradients.weigh(1);
              outOfTurn(() -> gradients.weigh(1), "weigh() came twice");
              gradients.finish();
              set(gradients.gradient(1), _ -> world.rank());
              gradients.ready(1);
              outOfTurn(() -> gradients.ready(1), "'p1' was marked ready twice");
              outOfTurn(gradients::zero, "zero() came while gradients are on their way");
              outOfTurn(() -> gradients.weigh(1), "weigh() came while");
              outOfTurn(() -> gradients.clipNorm(1), "call finish()");
              outOfTurn(gradients::finish, "'p0' may still hold the last step's gradient");
              gradients.ready(0);
              gradients.finish();
              assertThat(values(gradients.gradient(1))).containsOnly(0.5f);
              gradients.close();
              gradients.close();
              outOfTurn(gradients::finish, "closed");
              world.barrier();
            });
  }

  /** On a GPU, a call that began only after the one before would wait for the whole pass. */
  @Test
  void bucketsBeginInOrderOnTheThreadThatFillsThem() {
    LocalRanks.of(1)
        .run(
            world -> {
              List<Integer> begun = new ArrayList<>();
              List<Bucket> buckets =
                  IntStream.of(3, 2, 1, 0)
                      .mapToObj(p -> new Bucket(p, p + 1, new long[2]))
                      .toList();
              BucketScheduler scheduler = new BucketScheduler(world, buckets, begun::add, _ -> {});
              scheduler.ready(2);
              assertThat(begun).isEmpty();
              scheduler.ready(3);
              assertThat(begun).containsExactly(0, 1);
              scheduler.drain(new int[4]);
              assertThat(begun).containsExactly(0, 1, 2, 3);
            });
  }

  private static void refused(Runnable call, String message) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(message);
  }

  private static void outOfTurn(Runnable call, String message) {
    assertThatIllegalStateException().isThrownBy(call::run).withMessageContaining(message);
  }
}
