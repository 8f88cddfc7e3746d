package dev.weft.jmh;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.BenchmarkKernels;
import dev.weft.internal.kernel.Kernels;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.ChainedOptionsBuilder;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The program behind scripts/compare-kernels. Speeds are in GB/s of output. */
public final class CompareKernels {
  private static final long IN_CACHE = 128 << 10;
  private static final long OUT_OF_CACHE = 64 << 20;
  private static final int ROUNDS = 15;
  private static final TimeValue SPAN = TimeValue.milliseconds(100);

  private CompareKernels() {}

  /**
   * Takes the path of the compiled C sums to compare with those, or nothing to list all kernels.
   */
  public static void main(String[] args) throws IOException, InterruptedException, RunnerException {
    if (args.length == 1) {
      sums(args[0]);
    } else {
      all();
    }
  }

  private static void sums(String program)
      throws IOException, InterruptedException, RunnerException {
    System.out.printf(
        "Sums on %s, GB/s of output, medians of %d interleaved rounds%n",
        Kernels.describe(), ROUNDS);
    System.out.println("type      bytes    Weft       C   ratio  (least to most)");
    for (String type : List.of("F32", "F64", "I8", "I16", "I32", "I64")) {
      for (long bytes : new long[] {IN_CACHE, OUT_OF_CACHE}) {
        double[] java = new double[ROUNDS];
        double[] c = new double[ROUNDS];
        double[] ratios = new double[ROUNDS];
        for (int round = 0; round < ROUNDS; round++) {
          java[round] = speed(options(type + ":SUM", bytes), bytes);
          c[round] = bytes / nanosOfC(program, type, bytes);
          ratios[round] = java[round] / c[round];
        }
        double ratio = sortedMedian(ratios);
        System.out.printf(
            Locale.ROOT,
            "%-4s %10d %7.2f %7.2f %7.2f  (%.2f to %.2f)%n",
            type,
            bytes,
            sortedMedian(java),
            sortedMedian(c),
            ratio,
            ratios[0],
            ratios[ROUNDS - 1]);
      }
    }
  }

  private static void all() throws RunnerException, InterruptedException {
    System.out.printf(
        "Every kernel on %s, GB/s of output at %d bytes%n", Kernels.describe(), IN_CACHE);
    System.out.println("kernel            best  scalar   ratio  loops");
    for (DType type : DType.values()) {
      for (ReduceOp op : ReduceOp.values()) {
        if (type.supports(op)) {
          String kernel = type + ":" + op;
          double best = speed(options(kernel, IN_CACHE).warmupIterations(4), IN_CACHE);
          double scalar =
              speed(
                  options(kernel, IN_CACHE).param("scalar", "true").warmupIterations(4), IN_CACHE);
          String loops = BenchmarkKernels.awaitWarm(type, op) ? "vector" : "plain";
          System.out.printf(
              Locale.ROOT,
              "%-14s %7.2f %7.2f %7.2f  %s%n",
              kernel,
              best,
              scalar,
              best / scalar,
              loops);
        }
      }
    }
  }

  /**
   * JMH runs inside this JVM, which compiles each kernel once and so leaves time for more rounds.
   */
  private static ChainedOptionsBuilder options(String kernel, long bytes) {
    return new OptionsBuilder()
        .include(KernelBenchmark.class.getName())
        .param("kernel", kernel)
        .param("bytes", Long.toString(bytes))
        .forks(0)
        .warmupIterations(1)
        .warmupTime(SPAN)
        .measurementIterations(5)
        .measurementTime(SPAN)
        .shouldFailOnError(true)
        .verbosity(VerboseMode.SILENT);
  }

  private static double speed(ChainedOptionsBuilder options, long bytes) throws RunnerException {
    return bytes
        / new Runner(options.build())
            .runSingle()
            .getPrimaryResult()
            .getStatistics()
            .getPercentile(50);
  }

  private static double nanosOfC(String program, String type, long bytes)
      throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(program, type, Long.toString(bytes)).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    if (process.waitFor() != 0) {
      throw new IOException(program + " failed: " + output);
    }
    return Double.parseDouble(output.strip());
  }

  private static double sortedMedian(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }
}
