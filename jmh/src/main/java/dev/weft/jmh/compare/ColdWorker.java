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

  /** Takes {@code arena} or {@code private}, the launch in ms since the epoch, and a task. */
  public static void main(String[] args) {
    try (Group world = Weft.init()) {
      long launch = Long.parseLong(args[1]);
      long connected = System.currentTimeMillis() - launch;
      long summed = 0;
      long[] nanos = new long[CALLS];
      long wrong;
      try (Arena arena = args[0].equals("arena") ? world.newArena() : Arena.ofShared()) {
        Workload work = new Workload(world, Task.parse(args[2]), arena);
        for (int i = 0; i < CALLS; i++) {
          nanos[i] = work.timedCall();
          summed = i == 0 ? System.currentTimeMillis() - launch : summed;
        }
        wrong = work.check();
      }
      world.allReduce(nanos, ReduceOp.MAX);
      connected = world.allReduce(connected, ReduceOp.MAX);
      summed = world.allReduce(summed, ReduceOp.MAX);
      long[] warm = Arrays.stream(nanos).skip(CALLS / 2).sorted().toArray();
      String times = " first_us=" + nanos[0] / 1e3 + " us=" + warm[warm.length / 2] / 1e3;
      if (world.rank() == 0) {
        String moments = " connected_ms=" + connected + " summed_ms=" + summed;
        System.out.println("result " + args[2] + " wrong=" + wrong + moments + times);
      }
    }
  }
}
