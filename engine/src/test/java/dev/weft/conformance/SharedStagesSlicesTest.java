package dev.weft.conformance;

import static dev.weft.internal.algorithm.AlgorithmTable.SLICE_BYTES;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Samples.Pair;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.Supplier;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Calls of several slices, in the smallest group that has shared stages. */
@Tag("slow")
class SharedStagesSlicesTest {
  private static final int SIZE = 9;
  private static final long BYTES = 2 * SLICE_BYTES + 70_001;
  private static final long BLOCK = BYTES / SIZE;
  private static final long LONG_BLOCK = SLICE_BYTES + 4099;

  /** Ranks lend the buffers that are in arenas, and copy the others to their stages. */
  enum Arenas {
    NOWHERE,
    EVERYWHERE,
    ON_EVEN_RANKS;

    boolean includes(int rank) {
      return this == EVERYWHERE || (this == ON_EVEN_RANKS && rank % 2 == 0);
    }
  }

  @ParameterizedTest
  @EnumSource
  void everyCollectiveGivesTheCanonicalResult(Arenas arenas) {
    Wiring.SHM
        .ranks(SIZE)
        .run(
            world -> {
              try (HostMemory host = new HostMemory(world)) {
                Memory memory = new OneOrigin(host, arenas.includes(world.rank()) ? 0 : 1);
                for (Supplier<Trial> call :
                    calls(new Calls(world, memory, true, arenas.ordinal()))) {
                  call.get().verify();
                  memory.reset();
                }
              }
            });
  }

  private static List<Supplier<Trial>> calls(Calls calls) {
    Pair sum = new Pair(DType.F32, ReduceOp.SUM);
    Pair mean = new Pair(DType.BF16, ReduceOp.AVG);
    long[] oneLongBlock = {5, 0, 70_000, 1, LONG_BLOCK, 0, 300, 33, BLOCK};
    return List.of(
        () -> calls.allReduce(sum, BYTES / 4),
        () -> calls.allReduce(mean, BYTES / 2),
        () -> calls.bucket(sum, new long[] {3, LONG_BLOCK / 4, 700, BLOCK}),
        () -> calls.reduce(sum, BYTES / 4, 7),
        () -> calls.reduceScatter(sum, BLOCK / 4),
        () -> calls.reduceScatter(mean, oneLongBlock),
        () -> calls.broadcast(BYTES, 3),
        () -> calls.allGather(BLOCK),
        () -> calls.allGather(oneLongBlock),
        () -> calls.gather(BLOCK, 8),
        () -> calls.scatter(BLOCK, 1),
        () -> calls.allToAll(BLOCK),
        () -> calls.allToAll(oneLongBlock));
  }

  /** Takes every buffer from the same kind of memory, whichever one a trial draws. */
  private record OneOrigin(HostMemory host, int origin) implements Memory {
    @Override
    public MemorySegment allocate(int bytes, int drawn, boolean shared) {
      return host.allocate(bytes, origin, shared);
    }

    @Override
    public void reset() {
      host.reset();
    }
  }
}
