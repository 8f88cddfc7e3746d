package dev.weft.jmh;

import com.sun.management.ThreadMXBean;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.management.ManagementFactory;
import java.net.MalformedURLException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/**
 * Times 8-byte calls of two ranks in two builds of the engine, whose class paths are the arguments.
 * The builds share one JVM and take short turns, so both meet the same states of the machine. Each
 * is loaded several times, since the JIT compiles the same code differently each time.
 */
public final class CompareBuilds {
  private static final int LOADS = 7;
  private static final int WARM_UP_ROUNDS = 3;
  private static final int ROUNDS = 11;
  private static final int CALLS = 50_000;

  private CompareBuilds() {}

  /** One job, which gives the nanoseconds and the bytes of garbage of a call. */
  public static final class Round implements Function<String, double[]> {
    public Round() {}

    @Override
    public double[] apply(String operation) {
      return LocalRanks.of(2).call(world -> time(world, operation.equals("allReduce"))).getFirst();
    }

    private static double[] time(Group world, boolean reduce) {
      ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
      try (Arena arena = world.newArena()) {
        MemorySegment in = arena.allocate(8);
        MemorySegment out = arena.allocate(reduce ? 8 : 16);
        call(world, reduce, in, out, CALLS / 10);
        long garbage = threads.getCurrentThreadAllocatedBytes();
        long start = System.nanoTime();
        call(world, reduce, in, out, CALLS);
        double nanos = System.nanoTime() - start;
        garbage = threads.getCurrentThreadAllocatedBytes() - garbage;
        return new double[] {nanos / CALLS, (double) garbage / CALLS};
      }
    }

    private static void call(
        Group world, boolean reduce, MemorySegment in, MemorySegment out, int calls) {
      for (int i = 0; i < calls; i++) {
        if (reduce) {
          world.allReduce(in, out, DType.F32, ReduceOp.SUM);
        } else {
          world.allGather(in, out);
        }
      }
    }
  }

  public static void main(String[] args) throws Exception {
    // The first takes the fast path of two ranks, and the second the general one.
    for (String operation : List.of("allReduce", "allGather")) {
      double[] ratios = new double[LOADS];
      for (int load = 0; load < LOADS; load++) {
        ratios[load] = compare(List.of(load(args[0]), load(args[1])), operation, load);
      }
      System.out.printf(Locale.ROOT, "%s: median ratio %.3f%n", operation, median(ratios));
    }
  }

  /** Returns the second build's time over the first's, as the median of neighbouring turns. */
  private static double compare(
      List<Function<String, double[]>> builds, String operation, int first) {
    double[][] nanos = new double[2][ROUNDS];
    double[][] garbage = new double[2][ROUNDS];
    for (int round = -WARM_UP_ROUNDS; round < ROUNDS; round++) {
      for (int turn = 0; turn < 2; turn++) {
        int build = (first + round + turn) & 1;
        double[] result = builds.get(build).apply(operation);
        nanos[build][Math.max(round, 0)] = result[0];
        garbage[build][Math.max(round, 0)] = result[1];
      }
    }
    double[] ratios = new double[ROUNDS];
    Arrays.setAll(ratios, round -> nanos[1][round] / nanos[0][round]);
    System.out.printf(
        Locale.ROOT,
        "  %.0f and %.0f ns, %.2f and %.2f bytes of garbage, ratio %.3f%n",
        median(nanos[0]),
        median(nanos[1]),
        median(garbage[0]),
        median(garbage[1]),
        median(ratios));
    return median(ratios);
  }

  @SuppressWarnings("unchecked")
  private static Function<String, double[]> load(String classPath)
      throws MalformedURLException, ReflectiveOperationException {
    List<URL> urls = new ArrayList<>();
    for (String entry : classPath.split(":", -1)) {
      urls.add(Path.of(entry).toUri().toURL());
    }
    urls.add(Round.class.getProtectionDomain().getCodeSource().getLocation());
    ClassLoader loader =
        new URLClassLoader(urls.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    return (Function<String, double[]>)
        loader.loadClass(Round.class.getName()).getConstructor().newInstance();
  }

  private static double median(double[] values) {
    return Arrays.stream(values).sorted().toArray()[values.length / 2];
  }
}
