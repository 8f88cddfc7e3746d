package dev.weft.internal.kernel;

import static dev.weft.internal.kernel.Floats.HALF_MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for SUM, PROD and AVG of BF16 over whole vectors. Like {@link VectorLoop}, it calls
 * no helper method.
 *
 * <p>An {@code int} lane holds two elements. Masking it gives the upper one as a float and shifting
 * it gives the lower, so nothing is shuffled. Results are packed first and rounded in {@code short}
 * lanes, which takes half as many steps.
 */
final class Bf16Loop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final VectorSpecies<Integer> INTS =
      VectorSpecies.of(int.class, VectorOperations.SHAPE);
  private static final VectorSpecies<Float> FLOATS =
      VectorSpecies.of(float.class, VectorOperations.SHAPE);
  private static final VectorOperators.Binary OP =
      VectorOperations.operator(ARGUMENT.reduction().op());
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = INTS.vectorByteSize();
  private static final boolean READS_TOTALS = ARGUMENT.variant().readsTotals();
  private static final boolean WRITES_TOTALS = ARGUMENT.variant().writesTotals();
  private static final boolean DIVIDES = ARGUMENT.reduction().op() == ReduceOp.AVG;
  private static final int UPPER = 0xffff0000;
  private static final short ONE = 1;
  private static final short INFINITY = 0x7f80;
  private static final short NAN = (short) NarrowFormat.BF16.nan;

  /** The totals of the lower elements come first, and those of the upper ones start here. */
  private static final long UPPER_TOTALS = KernelScratch.TOTALS_BYTES / 2;

  private Bf16Loop() {}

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
    boolean byPowerOfTwo = Integer.bitCount(divisor) == 1;
    float reciprocal = 1f / divisor;
    if (bytes == 0) {
      return;
    }
    for (int i = 0; i < bytes; i += STEP) {
      FloatVector lower;
      FloatVector upper;
      if (READS_TOTALS) {
        lower = FloatVector.fromMemorySegment(FLOATS, left, aOffset + i, ORDER);
        upper = FloatVector.fromMemorySegment(FLOATS, left, aOffset + UPPER_TOTALS + i, ORDER);
      } else {
        IntVector x = IntVector.fromMemorySegment(INTS, left, aOffset + i, ORDER);
        lower = x.lanewise(LSHL, 16).reinterpretAsFloats();
        upper = x.and(UPPER).reinterpretAsFloats();
      }
      IntVector y = IntVector.fromMemorySegment(INTS, right, bOffset + i, ORDER);
      lower = lower.lanewise(OP, y.lanewise(LSHL, 16).reinterpretAsFloats());
      upper = upper.lanewise(OP, y.and(UPPER).reinterpretAsFloats());
      if (WRITES_TOTALS) {
        lower.intoMemorySegment(to, outOffset + i, ORDER);
        upper.intoMemorySegment(to, outOffset + UPPER_TOTALS + i, ORDER);
        continue;
      }
      if (DIVIDES && byPowerOfTwo) {
        lower = lower.mul(reciprocal);
        upper = upper.mul(reciprocal);
      } else if (DIVIDES) {
        lower = lower.div((float) divisor);
        upper = upper.div((float) divisor);
      }
      IntVector low = lower.reinterpretAsInts();
      IntVector high = upper.reinterpretAsInts();
      ShortVector kept = low.lanewise(LSHR, 16).or(high.and(UPPER)).reinterpretAsShorts();
      ShortVector dropped = high.lanewise(LSHL, 16).or(low.and(~UPPER)).reinterpretAsShorts();
      // Rounds to nearest even. The last kept bit breaks a tie, and then only a rest above one half
      // has its top bit both before and after losing one.
      ShortVector rest = dropped.or(kept.and(ONE));
      ShortVector rounded = kept.add(rest.and(rest.sub(ONE)).lanewise(LSHR, 15));
      // A computed NaN is quiet, so its kept bits show it.
      ShortVector result = rounded.blend(NAN, kept.and(HALF_MAGNITUDE).compare(GT, INFINITY));
      result.intoMemorySegment(to, outOffset + i, ORDER);
      result.intoMemorySegment(also, twinOffset + i, ORDER);
    }
  }
}
