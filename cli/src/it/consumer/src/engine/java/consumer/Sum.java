package consumer;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Sums a buffer that is long enough for windows and vector kernels. */
public final class Sum {
  private static final int COUNT = 100_000;

  private Sum() {}

  public static void main(String[] args) {
    try (Group world = Weft.init();
        Arena arena = world.newArena()) {
      MemorySegment data = arena.allocate(JAVA_FLOAT, COUNT);
      data.setAtIndex(JAVA_FLOAT, COUNT / 2, world.rank() + 1);
      world.allReduce(data, DType.F32, ReduceOp.SUM);
      System.out.println("rank " + world.rank() + ": " + data.getAtIndex(JAVA_FLOAT, COUNT / 2));
    }
  }
}
