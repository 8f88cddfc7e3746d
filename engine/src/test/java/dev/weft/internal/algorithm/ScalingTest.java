package dev.weft.internal.algorithm;

import static dev.weft.internal.call.Operation.ALL_REDUCE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.SimulatedLink.Tally;
import dev.weft.internal.call.CallArguments;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Counts steps, links and bytes, so that scaling is checked without a cluster or a clock. */
class ScalingTest {
  @ParameterizedTest
  @CsvSource({"9,false", "64,false", "100,true", "1000,false", "1024,false", "1024,true"})
  void smallAllReduceTakesLogarithmicStepsAndLinks(int size, boolean reproducible)
      throws InterruptedException {
    int log = 32 - Integer.numberOfLeadingZeros(size - 1);
    List<Tally> tallies = sumOfOnes(new Simulation(size, rank -> rank, false, reproducible), 8);
    for (Tally tally : tallies) {
      assertThat(tally.steps).isBetween(1L, log + 2L);
      assertThat(tally.links).isBetween(1, 2 * log + 2);
    }
  }

  @ParameterizedTest
  @CsvSource({"2,1", "3,1", "16,1", "17,1", "65,1", "32,4"})
  void largeAllReduceSendsAboutTwiceTheBuffer(int size, int ranksPerHost)
      throws InterruptedException {
    assertTraffic(new Simulation(size, rank -> rank / ranksPerHost, false, false));
  }

  @Test
  @Tag("slow")
  void largeAllReduceSendsAboutTwiceTheBufferOnManyRanks() throws InterruptedException {
    assertTraffic(Simulation.network(1024));
  }

  private static void assertTraffic(Simulation simulation) throws InterruptedException {
    long bytes = AlgorithmTable.MEDIUM_BYTES + 4096;
    for (Tally tally : sumOfOnes(simulation, bytes)) {
      assertThat(tally.sentBytes).isBetween(bytes, (long) (2.1 * bytes));
    }
  }

  private static List<Tally> sumOfOnes(Simulation simulation, long bytes)
      throws InterruptedException {
    return simulation.run(
        (rank, run) -> {
          long[] values = new long[(int) bytes / 8];
          Arrays.fill(values, 1);
          MemorySegment data = MemorySegment.ofArray(values);
          run.accept(
              new CallArguments().of(ALL_REDUCE, data, data).reducing(DType.I64, ReduceOp.SUM));
          assertThat(Arrays.stream(values).filter(sum -> sum != simulation.size()).count())
              .isZero();
        });
  }
}
