package dev.weft.jmh;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.BenchmarkKernels;
import dev.weft.internal.kernel.CpuReducer;
import dev.weft.internal.kernel.Kernels;
import dev.weft.internal.kernel.Reducer;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;

/** The program behind {@code scripts/compare-kernels narrow}: folds and conversions beside F32. */
public final class NarrowKernels {
  private static final List<DType> TYPES =
      List.of(DType.F32, DType.BF16, DType.F16, DType.F8_E4M3, DType.F8_E5M2);
  private static final List<ReduceOp> OPS =
      List.of(ReduceOp.SUM, ReduceOp.AVG, ReduceOp.PROD, ReduceOp.MAX);
  private static final int IN_CACHE = 32 << 10;
  private static final int OUT_OF_CACHE = 16 << 20;
  private static final int INPUTS = 4;
  private static final int ROUNDS = 9;

  private NarrowKernels() {}

  /** Takes no arguments. */
  public static void main(String[] args) throws InterruptedException {
    for (DType type : TYPES) {
      for (ReduceOp op : OPS) {
        BenchmarkKernels.awaitWarm(type, op);
      }
      BenchmarkKernels.awaitWarmConversions(type);
    }
    for (int count : new int[] {IN_CACHE, OUT_OF_CACHE}) {
      try (Arena arena = Arena.ofShared();
          Reducer reducer = new CpuReducer(Kernels.newWarmup(Duration.ofMinutes(1)))) {
        table(count, arena, reducer);
      }
    }
  }

  private static void table(int count, Arena arena, Reducer reducer) {
    MemorySegment wide = arena.allocate((long) count * Float.BYTES, 64);
    MemorySegment floats = arena.allocate(JAVA_FLOAT.byteSize() * (count + INPUTS), 64);
    Random random = new Random(1);
    for (int i = 0; i < count + INPUTS; i++) {
      floats.setAtIndex(JAVA_FLOAT, i, (float) random.nextGaussian());
    }
    List<Runnable> cells = new ArrayList<>();
    for (DType type : TYPES) {
      long bytes = (long) count * type.byteSize();
      // Each input starts at another value, so that terms cancel as they do in real sums.
      MemorySegment[] inputs = new MemorySegment[INPUTS];
      for (int k = 0; k < INPUTS; k++) {
        inputs[k] = arena.allocate(bytes, 64);
        MemorySegment values = floats.asSlice(k * JAVA_FLOAT.byteSize(), wide.byteSize());
        DType.convert(values, DType.F32, inputs[k], type);
      }
      MemorySegment first = floats.asSlice(0, wide.byteSize());
      MemorySegment out = wide.asSlice(0, bytes);
      for (ReduceOp op : OPS) {
        cells.add(
            () -> {
              reducer.select(type, op, 2);
              reducer.pair(inputs[0], 0, inputs[1], 0, out, 0, bytes);
            });
      }
      cells.add(
          () -> {
            reducer.select(type, ReduceOp.SUM, 1);
            for (MemorySegment input : inputs) {
              reducer.input(input, 0);
            }
            reducer.output(out, 0);
            reducer.run(bytes);
          });
      cells.add(() -> DType.convert(first, DType.F32, out, type));
      cells.add(() -> DType.convert(inputs[0], type, wide, DType.F32));
    }
    double[] medians = medianNanos(cells, OUT_OF_CACHE / count);
    System.out.printf(
        "%d elements on %s, ns for 1000 elements, medians of %d interleaved rounds%n",
        count, Kernels.describe(), ROUNDS);
    System.out.print(
        "type           SUM       AVG      PROD       MAX  SUM of 4  from F32    to F32");
    int columns = cells.size() / TYPES.size();
    for (int cell = 0; cell < cells.size(); cell++) {
      if (cell % columns == 0) {
        System.out.printf("%n%-8s", TYPES.get(cell / columns));
      }
      System.out.printf(Locale.ROOT, "%10.0f", medians[cell] * 1000 / OUT_OF_CACHE);
    }
    System.out.println();
  }

  private static double[] medianNanos(List<Runnable> cells, int calls) {
    long[][] nanos = new long[cells.size()][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      for (int cell = 0; cell < cells.size(); cell++) {
        long start = System.nanoTime();
        for (int call = 0; call < calls; call++) {
          cells.get(cell).run();
        }
        nanos[cell][round] = System.nanoTime() - start;
      }
    }
    return Arrays.stream(nanos)
        .mapToDouble(times -> Arrays.stream(times).sorted().toArray()[ROUNDS / 2])
        .toArray();
  }
}
