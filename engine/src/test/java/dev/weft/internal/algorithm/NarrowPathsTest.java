package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.Algorithm.BRUCK;
import static dev.weft.internal.algorithm.Algorithm.CHAIN;
import static dev.weft.internal.algorithm.Algorithm.DIRECT;
import static dev.weft.internal.algorithm.Algorithm.DOUBLING;
import static dev.weft.internal.algorithm.Algorithm.HALVING;
import static dev.weft.internal.algorithm.Algorithm.RING;
import static dev.weft.internal.algorithm.Algorithm.SCATTER_GATHER;
import static dev.weft.internal.algorithm.Algorithm.STAGED;
import static dev.weft.internal.algorithm.Algorithm.TREE;
import static dev.weft.internal.algorithm.Algorithm.TWO_LEVEL;
import static dev.weft.internal.algorithm.Algorithm.WHOLE;
import static dev.weft.internal.algorithm.Algorithm.WINDOW;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.algorithm.NarrowJob.Step;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Asks the table which algorithms the calls of {@link NarrowAccuracyTest} run. */
class NarrowPathsTest {
  private final Set<Algorithm> allReduce = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> allReduceOfPartials = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> reduceScatter = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> reduceScatterOfPartials = EnumSet.noneOf(Algorithm.class);
  private final Set<Algorithm> reduce = EnumSet.noneOf(Algorithm.class);

  @Test
  void theJobsReachEveryAlgorithm() {
    for (NarrowJob job : NarrowJob.all()) {
      job.steps().forEach(step -> note(job.topology(), step));
    }
    assertThat(allReduce)
        .containsOnly(WHOLE, DIRECT, WINDOW, STAGED, BRUCK, DOUBLING, RING, CHAIN, TWO_LEVEL);
    assertThat(allReduceOfPartials).containsOnly(WHOLE, DIRECT, DOUBLING, HALVING, RING);
    assertThat(reduceScatter).containsOnly(DIRECT, DOUBLING, RING, CHAIN, TWO_LEVEL);
    assertThat(reduceScatterOfPartials).containsOnly(DIRECT, RING);
    assertThat(reduce).containsOnly(DIRECT, TREE, CHAIN, SCATTER_GATHER);
    assertThat(Stream.of(allReduce, allReduceOfPartials, reduce).flatMap(Set::stream))
        .containsAll(List.of(Algorithm.values()));
  }

  private void note(GroupTopology topology, Step step) {
    AlgorithmTable table = new AlgorithmTable(topology);
    GroupLevels levels = topology.levels();
    long bytes = (long) step.count() * step.type().byteSize();
    int scale = Float.BYTES / step.type().byteSize();
    switch (step.form()) {
      case ALL_REDUCE -> {
        Algorithm chosen = table.allReduce(bytes, scale);
        allReduce.add(
            chosen == WINDOW && !step.inArena() ? table.allReduceWithoutWindows() : chosen);
        if (chosen == TWO_LEVEL) {
          long share = Blocks.boundary(bytes, 1, levels.owners);
          allReduceOfPartials.add(table.allReduceOfPartials(levels.outer.size(), share * scale));
        }
      }
      case REDUCE_SCATTER -> {
        Algorithm chosen = table.reduceScatter(bytes, scale);
        reduceScatter.add(chosen);
        if (chosen == TWO_LEVEL) {
          reduceScatterOfPartials.add(table.reduceScatterOfPartials(levels.outer.size()));
        }
      }
      case REDUCE -> reduce.add(table.reduce(bytes, scale));
      case BUCKET, UNEVEN_REDUCE_SCATTER -> {}
    }
  }
}
