package dev.weft.train;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.weft.Group;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReplicasTest {
  @Test
  void oneFlippedBitNamesTheBufferAndTheRank() {
    LocalRanks.of(4)
        .run(
            world -> {
              float[] bias = new float[10_001];
              Map<String, MemorySegment> weights =
                  Map.of(
                      "bias", MemorySegment.ofArray(bias), "a", MemorySegment.ofArray(new int[3]));
              Replicas.check(world, weights);
              bias[10_000] = world.rank() == 0 ? -0f : 0f;
              var error = mismatch(() -> Replicas.check(world, weights));
              assertThat(error.culprits()).containsExactly(0);
              assertThat(error)
                  .hasMessageContainingAll(
                      "rank 0 has 'bias' (40004 bytes",
                      "ranks 1-3 have",
                      "rank 0 is in the minority");
              assertThatIllegalArgumentException().isThrownBy(() -> Replicas.check(world));
            });
  }

  @Test
  void aTieNamesEveryoneByWorldRank() {
    LocalRanks.of(4)
        .run(
            world -> {
              try (Group pair = world.split(world.rank() % 2, 0)) {
                MemorySegment swapped =
                    MemorySegment.ofArray(new long[] {pair.rank(), 1 - pair.rank()});
                var error = mismatch(() -> Replicas.check(pair, MemorySegment.NULL, swapped));
                assertThat(error.culprits()).isEqualTo(pair.worldRanks());
                assertThat(error)
                    .hasMessageContaining("buffer 1")
                    .hasMessageNotContaining("minority");
              }
            });
  }

  private static ReplicaMismatchException mismatch(Runnable check) {
    return catchThrowableOfType(ReplicaMismatchException.class, check::run);
  }
}
