package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class DistributedSamplerTest {
  private static final int EPOCHS = 2;

  @Test
  void eachEpochHasEveryExampleOnceInAnOrderOfItsOwn() {
    LocalRanks.of(1)
        .run(
            world -> {
              for (int examples : new int[] {1, 2, 31, 32, 33, 256, 257, 5000}) {
                List<Long> seen = batches(world, examples).stream().flatMap(List::stream).toList();
                assertThat(seen).hasSize(EPOCHS * examples);
                List<Long> first = seen.subList(0, examples);
                List<Long> second = seen.subList(examples, 2 * examples);
                List<Long> all = LongStream.range(0, examples).boxed().toList();
                assertThat(first.stream().sorted().toList()).isEqualTo(all);
                assertThat(second.stream().sorted().toList()).isEqualTo(all);
                if (examples > 2) {
                  assertThat(first).isNotEqualTo(second).isNotEqualTo(all);
                }
              }
            });
  }

  @Test
  void theGlobalBatchesDoNotDependOnTheNumberOfRanks() {
    List<List<Long>> alone = LocalRanks.of(1).call(world -> batches(world, 66)).getFirst();
    List<List<List<Long>>> parts = LocalRanks.of(3).call(world -> batches(world, 66));
    assertThat(alone).extracting(List::size).containsExactly(32, 32, 2, 32, 32, 2);
    assertThat(parts).extracting(rank -> rank.getFirst().size()).containsExactly(10, 11, 11);
    for (int step = 0; step < alone.size(); step++) {
      List<Long> joined = new ArrayList<>();
      for (List<List<Long>> rank : parts) {
        joined.addAll(rank.get(step));
      }
      assertThat(joined).isEqualTo(alone.get(step));
    }
  }

  private static List<List<Long>> batches(Group world, int examples) {
    DistributedSampler sampler = DistributedSampler.of(world, examples, 32, 1);
    return LongStream.range(0, EPOCHS * sampler.stepsPerEpoch())
        .mapToObj(step -> LongStream.of(sampler.batch(step)).boxed().toList())
        .toList();
  }

  /** A job that resumes under a later release must not see examples twice. */
  @Test
  void theOrderIsFixedByTheSeedAndTheStep() {
    LocalRanks.of(1)
        .run(
            world -> {
              assertThat(DistributedSampler.of(world, 60_000, 4, 42).batch(20_000))
                  .containsExactly(49826, 3483, 20327, 28414)
                  .isNotEqualTo(DistributedSampler.of(world, 60_000, 4, 43).batch(20_000));
              long[] huge = DistributedSampler.of(world, Long.MAX_VALUE, 99, 1).batch(1L << 60);
              assertThat(LongStream.of(huge).filter(i -> i >= 1L << 32).distinct()).hasSize(99);
            });
  }

  @Test
  void allOrdersOfASmallSetAreAboutEquallyLikely() {
    Map<List<Long>, Integer> counts = new HashMap<>();
    for (int epoch = 0; epoch < 12_000; epoch++) {
      Permutation order = new Permutation(4, 0, epoch);
      counts.merge(LongStream.range(0, 4).map(order::at).boxed().toList(), 1, Integer::sum);
    }
    assertThat(counts.values()).hasSize(24).allSatisfy(n -> assertThat(n).isBetween(410, 590));
  }

  @Test
  void badOrDifferingArgumentsAreRefused() {
    LocalRanks.of(2)
        .run(
            world -> {
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> DistributedSampler.of(world, 0, 1, 1));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> DistributedSampler.of(world, 1, 0, 1));
              assertThatIllegalArgumentException()
                  .isThrownBy(() -> DistributedSampler.of(world, 1, 1, 1).batch(-1));
              assertThatThrownBy(() -> DistributedSampler.of(world, 9, 3, world.rank()))
                  .isInstanceOf(ReplicaMismatchException.class)
                  .hasMessageContaining("rank 0 has the seed 0, but rank 1 has the seed 1");
            });
  }
}
