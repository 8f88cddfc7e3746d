package dev.weft.jmh;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.Operation;
import dev.weft.internal.config.Settings;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.recorder.Recorder;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/** What the flight recorder adds to a blocking call. {@code -prof gc} shows its garbage. */
@State(Scope.Thread)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Fork(1)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
public class RecorderBenchmark {
  private final Recorder recorder =
      Recorder.start(new Settings(Map.of()).recorder(), 0, 2, "host", 1);
  private final GroupLog log = recorder.register("0", "", new int[] {0, 1}, Duration.ofMinutes(10));
  private long sequence;

  @TearDown
  public void close() {
    recorder.close();
  }

  /** The whole cost, with both readings of the clock. */
  @Benchmark
  public void recordCall() {
    log.completed(issue(System.nanoTime()), System.nanoTime());
  }

  @Benchmark
  public void recordWithoutClock() {
    log.completed(issue(sequence), sequence);
  }

  @Benchmark
  public long clockAlone() {
    long start = System.nanoTime();
    return System.nanoTime() - start;
  }

  private long issue(long now) {
    return log.issue(
        Operation.ALL_REDUCE, ++sequence, DType.F32, ReduceOp.SUM, -1, -1, 8, 8, now, true);
  }
}
