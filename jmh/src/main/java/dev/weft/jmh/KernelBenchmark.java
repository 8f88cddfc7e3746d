package dev.weft.jmh;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.BenchmarkKernels;
import dev.weft.internal.kernel.CpuReducer;
import dev.weft.internal.kernel.Kernels;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;

/**
 * The reduction kernels, after the JVM has seen native, mapped and heap segments. See
 * scripts/compare-kernels.
 */
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@State(Scope.Thread)
@Warmup(iterations = 3, time = 300, timeUnit = TimeUnit.MILLISECONDS)
@Measurement(iterations = 5, time = 200, timeUnit = TimeUnit.MILLISECONDS)
@Fork(
    value = 1,
    jvmArgsAppend = {KernelBenchmark.NATIVE_ACCESS, KernelBenchmark.VECTORS})
public class KernelBenchmark {
  static final String NATIVE_ACCESS = "--enable-native-access=ALL-UNNAMED";
  static final String VECTORS = "--add-modules=jdk.incubator.vector";
  private static final int PAGE = 4096;

  /** A type and an operator. */
  @Param({"F32:SUM", "F64:SUM", "I32:SUM", "BF16:SUM", "F16:SUM"})
  public String kernel = "";

  /** The size of each operand. */
  @Param({"131072", "67108864"})
  public long bytes;

  /** Inputs and outputs. One output is a buffer apart; several are the inputs themselves. */
  @Param("2:1")
  public String shape = "";

  /** Whether to fold element by element, in place of the best kernel. */
  @Param("false")
  public boolean scalar;

  private final CpuReducer fold = new CpuReducer(Kernels.newWarmup(Duration.ofMinutes(1)));
  private Runnable scalarFold = () -> {};
  private final Arena arena = Arena.ofShared();
  private MemorySegment[] inputs = {};
  private MemorySegment[] outputs = {};

  /** Pollutes the profiles, then lets the vector loops compile. */
  @Setup
  public void prepare() throws IOException, InterruptedException {
    String[] names = kernel.split(":", 2);
    String[] counts = shape.split(":", 2);
    DType type = DType.valueOf(names[0]);
    ReduceOp op = ReduceOp.valueOf(names[1]);
    inputs = new MemorySegment[Integer.parseInt(counts[0])];
    outputs = new MemorySegment[Integer.parseInt(counts[1])];
    for (int k = 0; k < inputs.length; k++) {
      // In every floating type these bytes are a normal number near 1, which costs no extra time.
      inputs[k] = arena.allocate(bytes, PAGE).fill((byte) 0x3f);
    }
    for (int k = 0; k < outputs.length; k++) {
      outputs[k] = outputs.length == 1 ? arena.allocate(bytes, PAGE) : inputs[k];
    }
    scalarFold = BenchmarkKernels.scalarFold(type, op, inputs, outputs);
    fold.select(type, op, inputs.length);
    ProfilePollution.apply(fold);
    if (!BenchmarkKernels.awaitWarm(type, op) && Kernels.vectorBits() > 0) {
      throw new IllegalStateException("the vector loops of " + kernel + " did not get fast");
    }
  }

  /** Frees the operands. */
  @TearDown
  public void free() {
    arena.close();
  }

  /** One fold. */
  @Benchmark
  public void fold() {
    if (scalar) {
      scalarFold.run();
      return;
    }
    if (inputs.length == 2 && outputs.length == 1) {
      fold.pair(inputs[0], 0, inputs[1], 0, outputs[0], 0, bytes);
      return;
    }
    for (MemorySegment input : inputs) {
      fold.input(input, 0);
    }
    for (MemorySegment output : outputs) {
      fold.output(output, 0);
    }
    fold.run(bytes);
  }
}
