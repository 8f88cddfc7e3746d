package dev.weft.internal.algorithm;

import static java.lang.foreign.MemorySegment.NULL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.SimulatedLink.Tally;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What accumulating in F32 costs between hosts, against I16, whose partial sums are narrow. */
class NarrowTrafficTest {
  private static final int COUNT = 540_000;

  @ParameterizedTest
  @CsvSource({
    "ALL_REDUCE,     4, 1, false, 1.0",
    "ALL_REDUCE,    18, 1, false, 1.03",
    "ALL_REDUCE,     4, 2, false, 1.5",
    "ALL_REDUCE,     2, 5, false, 1.5",
    "ALL_REDUCE,     4, 1, true,  1.33",
    "REDUCE_SCATTER, 4, 2, false, 2.0",
    "REDUCE_SCATTER, 2, 5, false, 2.0",
    "REDUCE_SCATTER, 18, 1, false, 1.06",
    "REDUCE_SCATTER, 4, 1, true,  1.67",
    "REDUCE,         4, 1, false, 1.33",
    "REDUCE,         4, 2, false, 2.0",
  })
  void bytesBetweenHosts(Operation operation, int hosts, int perHost, boolean ring, double ratio)
      throws InterruptedException {
    Simulation simulation = new Simulation(hosts * perHost, rank -> rank / perHost, ring, false);
    double narrow = bytes(run(simulation, operation, DType.I16));
    assertThat(bytes(run(simulation, operation, DType.BF16)) / narrow)
        .isCloseTo(ratio, within(0.01));
  }

  @ParameterizedTest
  @CsvSource({"ALL_REDUCE", "REDUCE_SCATTER"})
  void manyRanksNeedFewLinks(Operation operation) throws InterruptedException {
    for (Tally tally : run(Simulation.network(60), operation, DType.BF16)) {
      // On either side: the 15 nearest ranks, and those at 16, 32 and 48.
      assertThat(tally.links).isLessThanOrEqualTo(2 * (15 + 3));
    }
  }

  private static long bytes(List<Tally> tallies) {
    return tallies.stream().mapToLong(tally -> tally.bytesToOtherHosts).sum();
  }

  private static List<Tally> run(Simulation simulation, Operation operation, DType type)
      throws InterruptedException {
    return simulation.run(
        (rank, run) -> {
          MemorySegment in = MemorySegment.ofArray(new short[COUNT]);
          long block = in.byteSize() / simulation.size();
          CallArguments call = new CallArguments();
          switch (operation) {
            case REDUCE -> call.of(operation, in, rank == 0 ? in : NULL).rootedAt(0);
            case REDUCE_SCATTER -> call.of(operation, in, in.asSlice(rank * block, block));
            default -> call.of(operation, in, in);
          }
          run.accept(call.reducing(type, ReduceOp.SUM));
        });
  }
}
