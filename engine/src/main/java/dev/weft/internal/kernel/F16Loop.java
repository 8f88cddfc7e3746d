package dev.weft.internal.kernel;

import static dev.weft.internal.kernel.Floats.F16_INFINITY;
import static dev.weft.internal.kernel.Floats.F16_NAN;
import static dev.weft.internal.kernel.Floats.HALF_MAGNITUDE;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static jdk.incubator.vector.VectorOperators.GT;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for SUM, PROD and AVG of F16 over whole vectors. Like {@link VectorLoop}, it calls
 * no helper method.
 *
 * <p>The Vector API has no F16, but the JIT uses the processor's vector instructions for it in a
 * plain loop, if that loop writes to an array. So a plain loop computes a tile of results, and a
 * vector loop gives their NaNs the canonical bits and stores them. Running totals stay in {@link
 * Tiles#total}.
 */
final class F16Loop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final VectorSpecies<Short> SHORTS =
      VectorSpecies.of(short.class, VectorOperations.SHAPE);
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int LANES = SHORTS.length();
  private static final boolean READS_TOTALS = ARGUMENT.variant().readsTotals();
  private static final boolean WRITES_TOTALS = ARGUMENT.variant().writesTotals();
  private static final boolean MULTIPLIES = ARGUMENT.reduction().op() == ReduceOp.PROD;
  private static final boolean AVERAGES = ARGUMENT.reduction().op() == ReduceOp.AVG;

  private F16Loop() {}

  static void run(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      MemorySegment twin,
      long twinOffset,
      int bytes,
      int divisor,
      KernelScratch scratch) {
    MemorySegment left = NativeSegments.unowned(a);
    MemorySegment right = NativeSegments.unowned(b);
    MemorySegment to = NativeSegments.unowned(out);
    MemorySegment also = NativeSegments.unowned(twin);
    if (bytes == 0) {
      return;
    }
    short[] results = scratch.madeTiles().halves;
    float[] totals = scratch.madeTiles().total;
    boolean byPowerOfTwo = Integer.bitCount(divisor) == 1;
    float reciprocal = 1f / divisor;
    for (int done = 0; done < bytes; done += Tiles.LENGTH * Short.BYTES) {
      int count = Math.min(Tiles.LENGTH, (bytes - done) / Short.BYTES);
      long aStart = aOffset + done;
      long bStart = bOffset + done;
      for (int i = 0; i < count; i++) {
        float x =
            READS_TOTALS
                ? totals[i]
                : Float.float16ToFloat(left.get(JAVA_SHORT_UNALIGNED, aStart + 2L * i));
        float y = Float.float16ToFloat(right.get(JAVA_SHORT_UNALIGNED, bStart + 2L * i));
        float total = MULTIPLIES ? x * y : x + y;
        if (WRITES_TOTALS) {
          totals[i] = total;
        } else if (AVERAGES) {
          results[i] = Float.floatToFloat16(byPowerOfTwo ? total * reciprocal : total / divisor);
        } else {
          results[i] = Float.floatToFloat16(total);
        }
      }
      if (WRITES_TOTALS) {
        return;
      }
      long outStart = outOffset + done;
      long twinStart = twinOffset + done;
      for (int i = 0; i < count; i += LANES) {
        ShortVector result = ShortVector.fromArray(SHORTS, results, i);
        result = result.blend(F16_NAN, result.and(HALF_MAGNITUDE).compare(GT, F16_INFINITY));
        result.intoMemorySegment(to, outStart + 2L * i, ORDER);
        result.intoMemorySegment(also, twinStart + 2L * i, ORDER);
      }
    }
  }
}
