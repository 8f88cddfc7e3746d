package dev.weft.jmh.compare;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/** Times the calls that a job makes straight after it has formed. */
public final class FirstCallsWorker {
  static final int CALLS = 20_000;

  private FirstCallsWorker() {}

  /** Takes the launch in ms since the epoch, and a task. */
  public static void main(String[] args) {
    try (Group world = Weft.init();
        Arena arena = world.newArena()) {
      Task task = Task.parse(args[1]);
      DType type = DType.valueOf(task.type().toUpperCase(Locale.ROOT));
      MemorySegment zeros = arena.allocate(task.bytes());
      long start = System.nanoTime();
      world.allReduce(zeros, type, ReduceOp.SUM);
      long firstResult = System.currentTimeMillis() - Long.parseLong(args[0]);
      for (int call = 1; call < CALLS; call++) {
        world.allReduce(zeros, type, ReduceOp.SUM);
      }
      long nanos = world.allReduce(System.nanoTime() - start, ReduceOp.MAX);
      firstResult = world.allReduce(firstResult, ReduceOp.MAX);
      // Making a workload any earlier would give the JIT other work.
      Workload work = new Workload(world, task, arena);
      work.timedCall();
      long wrong = work.check();
      if (world.rank() == 0) {
        String figures = " summed_ms=" + firstResult + " us=" + nanos / 1e3;
        System.out.println("result " + args[1] + " wrong=" + wrong + figures);
      }
    }
  }
}
