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
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.List;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ShardedOptimizerTest {
  @Test
  void aStepIsAppliedOnceAndAFailedUpdateFailsEveryRank() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (ShardedOptimizer optimizer =
                  GradientBuckets.builder(world).add("weight", 4).buildSharded()) {
                optimizer.gradients().finish();
                optimizer.step(_ -> {});
                assertThatThrownBy(() -> optimizer.step(_ -> {}))
                    .hasMessageContaining("already applied");
                optimizer.gradients().zero();
                optimizer.gradients().finish();
                world.barrier();
                assertThatThrownBy(
                        () -> optimizer.step(_ -> assertThat(world.rank()).as("rank").isZero()))
                    .isInstanceOf(
                        world.rank() == 0 ? GroupAbortedException.class : AssertionError.class);
                world.barrier();
              }
            });
  }

  @ParameterizedTest
  @CsvSource({"1, shm", "2, tcp", "3, shm", "5, shm"})
  void anyModelGetsTheWeightsOfOneProcessWithAnNthOfTheState(int size, String transport) {
    LocalRanks.of(size)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              checkMomentum(world, new long[] {1}, 1);
              checkMomentum(world, new long[] {0, 1, 0, 1, 1, 0}, 1);
              checkMomentum(world, new long[] {70_001, 3}, 1 << 20);
              Random random = new Random(7);
              for (int i = 0; i < 5; i++) {
                checkMomentum(world, random.longs(9, 0, 70).toArray(), random.nextInt(1, 600));
              }
            });
  }

  /** With the gradient g and the decay 1/2, two steps move a weight by g and by 1.5 g. */
  private static void checkMomentum(Group world, long[] sizes, long bucketBytes) {
    try (ShardedOptimizer optimizer = model(world, sizes).bucketBytes(bucketBytes).buildSharded()) {
      long total = LongStream.of(sizes).sum();
      assertThat(optimizer.stateSize())
          .isBetween(total / world.size(), Math.ceilDiv(total, world.size()));
      assertThat(world.allReduce(optimizer.stateSize(), ReduceOp.SUM)).isEqualTo(total);
      assertThat(optimizer.shards())
          .extracting(Shard::parameter)
          .isSorted()
          .doesNotHaveDuplicates();
      for (int p = 0; p < sizes.length; p++) {
        set(optimizer.weights(p), _ -> 100 + world.rank());
      }
      optimizer.broadcastWeights(0);
      float[] momentum = new float[(int) optimizer.stateSize()];
      for (int step = 0; step < 2; step++) {
        for (int p = sizes.length - 1; p >= 0; p--) {
          int base = p + 2 * world.rank() - (world.size() - 1);
          set(optimizer.gradients().gradient(p), i -> base + i);
          optimizer.gradients().ready(p);
        }
        optimizer.gradients().finish();
        optimizer.step(shard -> update(shard, momentum));
      }
      for (int p = 0; p < sizes.length; p++) {
        int base = p;
        assertThat(values(optimizer.weights("p" + p)))
            .isEqualTo(expected(sizes[p], i -> 100 - 2.5 * (base + i)));
      }
    }
  }

  private static void update(Shard shard, float[] momentum) {
    assertThat(shard.name()).isEqualTo("p" + shard.parameter());
    assertThat(shard.gradients().get(JAVA_FLOAT, 0))
        .isEqualTo((float) (shard.parameter() + shard.offset()));
    set(
        shard.weights(),
        i -> {
          int state = (int) shard.stateOffset() + i;
          momentum[state] = momentum[state] / 2 + shard.gradients().getAtIndex(JAVA_FLOAT, i);
          return shard.weights().getAtIndex(JAVA_FLOAT, i) - momentum[state];
        });
  }

  @Test
  void aFrameworkCanOwnTheMemoryAndKeepTheWeightsItself() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (Arena arena = world.newArena();
                  Arena confined = Arena.ofConfined()) {
                // There is room for the gradients only, and it is not clean.
                MemorySegment room = arena.allocate(64, 64).fill((byte) 1);
                GradientBuckets.Builder model = model(world, 3).externalWeights();
                try (ShardedOptimizer optimizer =
                    model.allocator(SegmentAllocator.slicingAllocator(room)).buildSharded()) {
                  add(optimizer.gradients().gradient(0), world.rank());
                  optimizer.gradients().finish();
                  optimizer.step(shard -> add(shard.weights(), 10));
                }
                assertThat(values(room)).startsWith(10.5f, 10.5f, 10.5f, 0);
                assertThatIllegalArgumentException()
                    .isThrownBy(model.allocator(confined)::buildSharded)
                    .withMessageContaining("confined to one thread");
              }
            });
  }

  @Test
  void clippingAndTheFiniteCheckCoverTheShardsOfAllRanks() {
    List<float[]> weights =
        LocalRanks.of(3)
            .call(
                world -> {
                  try (ShardedOptimizer optimizer = model(world, 2).buildSharded()) {
                    GradientBuckets gradients = optimizer.gradients();
                    assertThatIllegalStateException()
                        .isThrownBy(() -> optimizer.step(_ -> {}))
                        .withMessageContaining("call finish()");
                    // Rank 2 has no shard, and its NaN lands in rank 1's.
                    set(gradients.gradient(0), i -> i == 1 && world.rank() == 2 ? Double.NaN : 1);
                    gradients.finish();
                    assertThat(gradients.allFinite()).isFalse();
                    assertThat(gradients.clipNorm(1)).isNaN();

                    gradients.zero();
                    set(gradients.gradient(0), i -> (3 + i) * world.rank());
                    gradients.finish();
                    assertThat(gradients.allFinite()).isTrue();
                    assertThat(gradients.clipNorm(2.5)).isEqualTo(5);
                    optimizer.step(shard -> shard.weights().copyFrom(shard.gradients()));
                    return values(optimizer.weights(0));
                  }
                });
    assertThat(weights).allSatisfy(w -> assertThat(w).containsExactly(1.5f, 2f));
  }
}
