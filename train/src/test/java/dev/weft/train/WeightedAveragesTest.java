package dev.weft.train;

import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.testing.LocalRanks;
import org.junit.jupiter.api.Test;

class WeightedAveragesTest {
  @Test
  void valuesCountByTheirWeightsAndARankMayHaveNone() {
    LocalRanks.of(3)
        .run(
            world -> {
              double value = new double[] {Double.NaN, 1, 4}[world.rank()];
              assertThat(WeightedAverages.average(world, value, world.rank())).isEqualTo(3);
              assertThat(WeightedAverages.average(world, 1, 0)).isNaN();

              WeightedAverages metrics = new WeightedAverages();
              if (world.rank() == 1) {
                metrics.add("loss", 1, 1);
                metrics.add("loss", Double.NaN, 0);
              } else if (world.rank() == 2) {
                metrics.add("précision", 0.5, 7);
                metrics.add("loss", 2, 1);
                metrics.add("loss", 4.5, 2);
              }
              assertThat(metrics.average(world))
                  .containsExactly(entry("loss", 3.0), entry("précision", 0.5));
              assertThat(metrics.average(world)).isEmpty();
            });
  }

  @Test
  void aWeightMustBeFiniteAndNotNegative() {
    for (double weight : new double[] {-1, Double.NaN, Double.POSITIVE_INFINITY}) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> new WeightedAverages().add("loss", 1, weight))
          .withMessageEndingWith("not " + weight);
    }
  }
}
