package dev.weft.jmh.compare;

import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * The Weft side of the comparison, on the public API alone. A task's figure is the median, over its
 * calls, of the slowest rank's time.
 */
public final class WeftWorker {
  private static final double BATCH_SECONDS = 0.02;
  private static final int LEAST_CALLS = 7;
  private static final int MOST_CALLS = 200_000;

  /** The first task also pays for compiling all that the tasks have in common. */
  private static final double FIRST_WARM_UP_SECONDS = 0.5;

  private static final double LONGEST_WARM_UP_SECONDS = 0.6;

  /**
   * The JIT optimizes a method only after some thousand calls. Where ranks share cores, those take
   * so long that its silence meanwhile looks like the end of its work.
   */
  private static final int HOT_CALLS = 12_000;

  private final long[] nanos = new long[MOST_CALLS];
  private final Group world;

  private WeftWorker(Group world) {
    this.world = world;
  }

  /** Takes {@code arena} or {@code private}, milliseconds to warm up and to time, and tasks. */
  public static void main(String[] args) throws IOException {
    double quietSeconds = Double.parseDouble(args[1]) / 1e3;
    double timedSeconds = Double.parseDouble(args[2]) / 1e3;
    try (Group world = Weft.init()) {
      WeftWorker worker = new WeftWorker(world);
      worker.print("version Weft on Java " + Runtime.version());
      for (int i = 3; i < args.length; i++) {
        try (Arena arena = args[0].equals("arena") ? world.newArena() : Arena.ofShared()) {
          Task task = Task.parse(args[i]);
          Workload work = new Workload(world, task, arena);
          int leastCalls = world.size() > 2 && task.bytes() <= 64 * Task.KIB ? HOT_CALLS : 0;
          double each =
              worker.warmUp(work, i == 3 ? FIRST_WARM_UP_SECONDS : 0, leastCalls, quietSeconds);
          worker.measure(task, work, callsFor(timedSeconds, each, LEAST_CALLS));
        }
      }
    }
  }

  /** Runs until no rank's JIT has been at work for a while, and returns seconds per call. */
  private double warmUp(Workload work, double leastSeconds, int leastCalls, double quietSeconds) {
    double each = batch(work, 1);
    double quiet = 0;
    double spent = 0;
    long made = 0;
    // Ranks that share cores also share them with each other's compilers.
    double longest = leastSeconds > 0 ? 3.0 * world.size() : LONGEST_WARM_UP_SECONDS;
    while (spent < longest && (quiet < quietSeconds || spent < leastSeconds || made < leastCalls)) {
      int calls = callsFor(BATCH_SECONDS, each, 1);
      double seconds = batch(work, calls);
      each = seconds / calls;
      spent += seconds;
      made += calls;
      quiet = Compilers.wereBusy(world) ? 0 : quiet + seconds;
    }
    return each;
  }

  private void measure(Task task, Workload work, int calls) throws IOException {
    batch(work, calls);
    long wrong = work.check();
    long[] slowest = Arrays.copyOf(nanos, calls);
    world.allReduce(slowest, ReduceOp.MAX);
    Arrays.sort(slowest);
    String line = "result " + task.text() + " wrong=" + wrong + " us=" + slowest[calls / 2] / 1e3;
    Path memory = Path.of("/proc/self/smaps_rollup");
    if (task.bytes() >= 64 * Task.MIB && Files.isReadable(memory)) {
      long extra = world.allReduce(proportionalBytes(memory), ReduceOp.SUM) / world.size();
      line += " extra_mib=" + (double) (extra - task.bytes()) / Task.MIB;
    }
    print(line);
  }

  /** The resident set, in which a page that two ranks map counts half for each. */
  private static long proportionalBytes(Path rollup) throws IOException {
    return Files.readAllLines(rollup).stream()
        .filter(line -> line.startsWith("Pss:"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")) * Task.KIB)
        .sum();
  }

  /** Returns the slowest rank's seconds for the whole batch. */
  private double batch(Workload work, int calls) {
    long start = System.nanoTime();
    for (int i = 0; i < calls; i++) {
      nanos[i] = work.timedCall();
    }
    return world.allReduce(System.nanoTime() - start, ReduceOp.MAX) / 1e9;
  }

  private static int callsFor(double seconds, double each, int least) {
    return Math.clamp((long) (seconds / each), least, MOST_CALLS);
  }

  private void print(String line) {
    if (world.rank() == 0) {
      System.out.println(line);
    }
  }
}
