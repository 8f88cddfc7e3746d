import dev.weft.*;
import java.lang.foreign.*;

public class AllReduce {
  public static void main(String[] args) {
    try (Group world = Weft.init();
        Arena arena = world.newArena()) {
      MemorySegment data = arena.allocateFrom(ValueLayout.JAVA_FLOAT, world.rank() + 1f);
      world.allReduce(data, DType.F32, ReduceOp.SUM);
      System.out.println("rank " + world.rank() + ": " + data.get(ValueLayout.JAVA_FLOAT, 0));
    }
  }
}
