package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.Algorithm.BRUCK;
import static dev.weft.internal.algorithm.Algorithm.CHAIN;
import static dev.weft.internal.algorithm.Algorithm.DIRECT;
import static dev.weft.internal.algorithm.Algorithm.DOUBLING;
import static dev.weft.internal.algorithm.Algorithm.HOST_CHAINS;
import static dev.weft.internal.algorithm.Algorithm.HOST_STARS;
import static dev.weft.internal.algorithm.Algorithm.PAIRWISE;
import static dev.weft.internal.algorithm.Algorithm.RING;
import static dev.weft.internal.algorithm.Algorithm.SCATTER_GATHER;
import static dev.weft.internal.algorithm.Algorithm.STAGED;
import static dev.weft.internal.algorithm.Algorithm.TREE;
import static dev.weft.internal.algorithm.Algorithm.WHOLE;
import static dev.weft.internal.algorithm.Algorithm.WINDOW;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.algorithm.NarrowJob.Step;
import java.lang.foreign.MemorySegment;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Asks the table which algorithms the calls of {@link NarrowAccuracyTest} run. */
class NarrowPathsTest {
  private final Set<Algorithm> allReduce = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> reduceScatter = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> reduce = EnumSet.noneOf(Algorithm.class);

  @Test
  void theJobsReachEveryAlgorithm() {
    for (NarrowJob job : NarrowJob.all()) {
      job.steps().forEach(step -> note(job.topology(), step));
    }
    assertThat(allReduce)
        .containsOnly(
            WHOLE, DIRECT, WINDOW, STAGED, BRUCK, DOUBLING, RING, CHAIN, HOST_STARS, HOST_CHAINS);
    assertThat(reduceScatter)
        .containsOnly(DIRECT, PAIRWISE, DOUBLING, RING, CHAIN, HOST_STARS, HOST_CHAINS);
    assertThat(reduce).containsOnly(DIRECT, TREE, CHAIN, SCATTER_GATHER, HOST_CHAINS);
    // The table picks these two for no narrow type.
    Set<Algorithm> covered = EnumSet.of(Algorithm.HALVING, Algorithm.TWO_LEVEL);
    covered.addAll(allReduce);
    covered.addAll(reduceScatter);
    covered.addAll(reduce);
    assertThat(covered).containsOnly(Algorithm.values());
  }

  private void note(GroupTopology topology, Step step) {
    AlgorithmTable table = new AlgorithmTable(topology);
    long bytes = (long) step.count() * step.type().byteSize();
    int scale = Float.BYTES / step.type().byteSize();
    switch (step.form()) {
      case ALL_REDUCE -> {
        Algorithm chosen = table.allReduce(bytes, scale);
        allReduce.add(
            chosen == WINDOW && !step.inArena() ? table.allReduceWithoutWindows() : chosen);
      }
      case REDUCE_SCATTER -> {
        Blocks blocks = new Blocks().divide(MemorySegment.NULL, 0, bytes, topology.size());
        reduceScatter.add(table.reduceScatter(blocks, scale));
      }
      case REDUCE -> reduce.add(table.reduce(bytes, scale));
      case BUCKET, UNEVEN_REDUCE_SCATTER -> {}
    }
  }
}
