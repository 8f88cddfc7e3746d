package dev.weft.conformance;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Lengths and offsets past 2 GiB. It needs a little over 4 GiB of memory. */
@Tag("slow")
class HugeBuffersTest {
  private static final long COUNT = (1L << 28) + 12_345;

  @ParameterizedTest
  @CsvSource({"SHM, true", "SHM, false", "TCP, false"})
  void areReducedSentAndBroadcast(Wiring wiring, boolean zeroCopy) {
    wiring
        .ranks(2)
        .run(
            world -> {
              try (Arena arena = zeroCopy ? world.newArena() : Arena.ofConfined()) {
                MemorySegment data = arena.allocate(JAVA_LONG, COUNT);
                fill(data, world.rank() + 1);
                world.allReduce(data, DType.I64, ReduceOp.SUM);
                check(data, 3);

                fill(data, world.rank() + 5);
                if (world.rank() == 0) {
                  world.send(data, 1);
                } else {
                  world.recv(data, 0);
                }
                check(data, 5);

                fill(data, world.rank() + 7);
                world.broadcast(data, 1);
                check(data, 8);
              }
            });
  }

  private static void fill(MemorySegment data, long factor) {
    for (long i = 0; i < COUNT; i++) {
      data.setAtIndex(JAVA_LONG, i, i * factor);
    }
  }

  private static void check(MemorySegment data, long factor) {
    for (long i = 0; i < COUNT; i++) {
      if (data.getAtIndex(JAVA_LONG, i) != i * factor) {
        throw new AssertionError("element " + i + " is not " + i * factor);
      }
    }
  }
}
