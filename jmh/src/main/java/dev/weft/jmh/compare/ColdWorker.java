package dev.weft.jmh.compare;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.util.Arrays;

/** Times the start of a job, and its very first large call beside later ones. */
public final class ColdWorker {
  private static final int CALLS = 41;

  private ColdWorker() {}

  /** Takes the time of the launch in milliseconds since the epoch, and a task. */
  public static void main(String[] args) {
    try (Group world = Weft.init()) {
      long connected = System.currentTimeMillis() - Long.parseLong(args[0]);
      long[] nanos = new long[CALLS];
      long wrong;
      try (Arena arena = world.newArena()) {
        Workload work = new Workload(world, Task.parse(args[1]), arena);
        for (int i = 0; i < CALLS; i++) {
          nanos[i] = work.timedCall();
        }
        wrong = work.check();
      }
      world.allReduce(nanos, ReduceOp.MAX);
      connected = world.allReduce(connected, ReduceOp.MAX);
      long[] warm = Arrays.stream(nanos).skip(CALLS / 2).sorted().toArray();
      String times = " first_us=" + nanos[0] / 1e3 + " us=" + warm[warm.length / 2] / 1e3;
      if (world.rank() == 0) {
        System.out.println(
            "result " + args[1] + " wrong=" + wrong + " connected_ms=" + connected + times);
      }
    }
  }
}
