package dev.weft.jmh.compare;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.lang.foreign.Arena;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Times many tasks in turn, in many quick passes. A machine's speed drifts within seconds, so only
 * such turns show a step between two sizes, or the difference between two types.
 */
public final class SweepWorker {
  private static final int WARM_UP_PASSES = 8;
  private static final int PASSES = 15;
  private static final long BYTES_PER_VISIT = 16 * Task.MIB;
  private static final int LEAST_CALLS = 3;
  private static final int MOST_CALLS = 501;

  private SweepWorker() {}

  /** Takes {@code arena} or {@code private}, and tasks. A task's rise is over the one before. */
  public static void main(String[] args) {
    List<Task> tasks = Stream.of(args).skip(1).map(Task::parse).toList();
    try (Group world = Weft.init();
        Arena arena = args[0].equals("arena") ? world.newArena() : Arena.ofShared()) {
      if (world.rank() == 0) {
        System.out.println("version Weft on Java " + Runtime.version());
      }
      List<Workload> work = tasks.stream().map(task -> new Workload(world, task, arena)).toList();
      double[][] micros = new double[tasks.size()][PASSES];
      int repeats = 0;
      for (int pass = -WARM_UP_PASSES; pass < PASSES; pass++) {
        for (int i = 0; i < tasks.size(); i++) {
          micros[i][Math.max(pass, 0)] = visit(world, work.get(i), tasks.get(i).bytes());
        }
        // Each task may have a kernel of its own that is still to be compiled.
        if (Compilers.wereBusy(world) && pass == -1 && repeats++ < tasks.size()) {
          pass--;
        }
      }
      for (int i = 0; i < tasks.size(); i++) {
        double[] own = micros[i];
        double[] before = micros[Math.max(i - 1, 0)];
        double[] rises = new double[PASSES];
        Arrays.setAll(rises, pass -> own[pass] / before[pass]);
        String line = "result " + tasks.get(i).text() + " wrong=" + work.get(i).check();
        if (world.rank() == 0) {
          System.out.println(line + " us=" + median(own) + " rise=" + median(rises));
        }
      }
    }
  }

  /** The median, over a few calls, of the slowest rank's microseconds. */
  private static double visit(Group world, Workload work, long bytes) {
    double[] micros = new double[Math.clamp(BYTES_PER_VISIT / bytes, LEAST_CALLS, MOST_CALLS)];
    for (int call = 0; call < micros.length; call++) {
      micros[call] = work.timedCall() / 1e3;
    }
    world.allReduce(micros, ReduceOp.MAX);
    return median(micros);
  }

  private static double median(double[] values) {
    double[] sorted = values.clone();
    Arrays.sort(sorted);
    return sorted[sorted.length / 2];
  }
}
