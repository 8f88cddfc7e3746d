package dev.weft.internal.kernel;

import static jdk.incubator.vector.VectorOperators.ASHR;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.OR;

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for the sum of F16 over whole vectors, two elements to a lane as in {@link
 * Bf16Loop}.
 *
 * <p>The Vector API has no F16. If an element's exponent and fraction are placed three bits lower
 * in a float, that float is exactly 2^112 times smaller than the element, and that holds for
 * subnormals too. Sums of those round exactly as the true ones do, since any that is subnormal is
 * exact. Products and quotients would not.
 */
final class F16Loop {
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

  /** The totals of the lower elements come first, and those of the upper ones start here. */
  private static final long UPPER_TOTALS = KernelScratch.TOTALS_BYTES / 2;

  // Fields of a float that holds an element.
  private static final int ELEMENT = 0x8fffe000;
  private static final int REST_OF_EXPONENT = 0x70000000;
  private static final int MAGNITUDE = 0x7fffffff;
  private static final int F32_INFINITY = 0x7f800000;
  private static final int DROPPED_BITS = 13;
  private static final int BELOW_HALF = 0xfff;

  private static final int INFINITY = 0x7c00;
  private static final int UPPER_INFINITY = INFINITY << 16;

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
    for (int i = 0; i < bytes; i += STEP) {
      FloatVector lower;
      FloatVector upper;
      if (READS_TOTALS) {
        lower = FloatVector.fromMemorySegment(FLOATS, left, aOffset + i, ORDER);
        upper = FloatVector.fromMemorySegment(FLOATS, left, aOffset + UPPER_TOTALS + i, ORDER);
      } else {
        IntVector x = IntVector.fromMemorySegment(INTS, left, aOffset + i, ORDER);
        IntVector low = x.lanewise(LSHL, 16).lanewise(ASHR, 3).and(ELEMENT);
        IntVector high = x.lanewise(ASHR, 3).and(ELEMENT);
        // Infinities and NaNs need the whole exponent.
        low = low.lanewise(OR, REST_OF_EXPONENT, x.and(INFINITY).eq(INFINITY));
        high = high.lanewise(OR, REST_OF_EXPONENT, x.and(UPPER_INFINITY).eq(UPPER_INFINITY));
        lower = low.reinterpretAsFloats();
        upper = high.reinterpretAsFloats();
      }
      IntVector y = IntVector.fromMemorySegment(INTS, right, bOffset + i, ORDER);
      IntVector low = y.lanewise(LSHL, 16).lanewise(ASHR, 3).and(ELEMENT);
      IntVector high = y.lanewise(ASHR, 3).and(ELEMENT);
      low = low.lanewise(OR, REST_OF_EXPONENT, y.and(INFINITY).eq(INFINITY));
      high = high.lanewise(OR, REST_OF_EXPONENT, y.and(UPPER_INFINITY).eq(UPPER_INFINITY));
      lower = lower.lanewise(OP, low.reinterpretAsFloats());
      upper = upper.lanewise(OP, high.reinterpretAsFloats());
      if (WRITES_TOTALS) {
        lower.intoMemorySegment(to, outOffset + i, ORDER);
        upper.intoMemorySegment(to, outOffset + UPPER_TOTALS + i, ORDER);
        continue;
      }
      IntVector lowBits = lower.reinterpretAsInts();
      IntVector highBits = upper.reinterpretAsInts();
      IntVector lowSize = lowBits.and(MAGNITUDE);
      IntVector highSize = highBits.and(MAGNITUDE);
      // Rounds to nearest even.
      low = lowSize.add(BELOW_HALF).add(lowSize.lanewise(LSHR, DROPPED_BITS).and(1));
      high = highSize.add(BELOW_HALF).add(highSize.lanewise(LSHR, DROPPED_BITS).and(1));
      low = low.lanewise(LSHR, DROPPED_BITS).min(INFINITY);
      high = high.lanewise(LSHR, DROPPED_BITS).min(INFINITY).lanewise(LSHL, 16);
      low = low.or(lowBits.lanewise(LSHR, 16).and(0x8000));
      high = high.or(highBits.and(~MAGNITUDE));
      low = low.blend(Floats.F16_NAN, lowSize.compare(GT, F32_INFINITY));
      high = high.blend(Floats.F16_NAN << 16, highSize.compare(GT, F32_INFINITY));
      IntVector result = low.or(high);
      result.intoMemorySegment(to, outOffset + i, ORDER);
      result.intoMemorySegment(also, twinOffset + i, ORDER);
    }
  }
}
