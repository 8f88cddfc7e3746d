import dev.weft.Config;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.nio.file.Path;
import java.time.Duration;

/** A typical program. The classes that compiling and running it load go into the class archives. */
public final class Rehearsal {
  private Rehearsal() {}

  public static void main(String[] args) {
    try (Group world = Weft.init(Config.builder().timeout(Duration.ofMinutes(1)).build());
        Arena shared = world.newArena();
        Arena own = Arena.ofConfined()) {
      for (Arena arena : new Arena[] {shared, own}) {
        MemorySegment data = arena.allocate(ValueLayout.JAVA_FLOAT, 1 << 18);
        data.setAtIndex(ValueLayout.JAVA_FLOAT, 0, world.rank());
        world.allReduce(data, DType.F32, ReduceOp.SUM);
        System.out.println(world.rank() + ": " + data.getAtIndex(ValueLayout.JAVA_FLOAT, 0));
      }
      world.dumpTrace(Path.of(args[0]), false);
    }
  }
}
