package dev.weft.internal.kernel;

import static dev.weft.internal.kernel.NarrowFormat.F32_EXPONENT;
import static dev.weft.internal.kernel.NarrowFormat.F32_FRACTION_BITS;
import static dev.weft.internal.kernel.NarrowFormat.F32_MAGNITUDE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.NE;
import static jdk.incubator.vector.VectorOperators.OR;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template that gives each element of a narrow type a whole F32 lane. It folds the FP8 types,
 * and converts every narrow type to and from F32. Like {@link VectorLoop}, it calls no helper.
 *
 * <p>Sums, those of averages too, are computed on scaled floats, as in {@link F16Loop}. Everything
 * else needs true values. An element with its exponent moved to F32's bias is its true value v,
 * unless it is subnormal. Then the true value is 2v less the least normal value, which is below v
 * in just that case. The obvious multiplication is a hundred times slower on some processors, if an
 * operand is subnormal.
 */
final class WideningLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final LoopVariant VARIANT = ARGUMENT.variant();
  private static final NarrowFormat FORMAT = NarrowFormat.of(ARGUMENT.reduction().type());
  private static final VectorSpecies<Integer> INTS =
      VectorSpecies.of(int.class, VectorOperations.SHAPE);
  private static final VectorSpecies<Float> FLOATS =
      VectorSpecies.of(float.class, VectorOperations.SHAPE);
  private static final VectorOperators.Binary OP =
      VectorOperations.operator(ARGUMENT.reduction().op());
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int STEP = INTS.length() * FORMAT.bits / Byte.SIZE;

  /** No vector is as short as four bytes. */
  private static final boolean IN_ONE_INT = STEP == Integer.BYTES;

  private static final VectorSpecies<Object> ELEMENTS =
      VectorOperations.species(
          ARGUMENT.reduction().type(), IN_ONE_INT ? INTS.vectorByteSize() : STEP);

  // castShape would look these up in the loop, with a call that is too cold to be inlined.
  private static final VectorOperators.Conversion<Object, Integer> TO_INTS =
      VectorOperators.Conversion.ofCast(ELEMENTS.elementType(), int.class);
  private static final VectorOperators.Conversion<Integer, Object> TO_ELEMENTS =
      VectorOperators.Conversion.ofCast(int.class, ELEMENTS.elementType());

  /** How many times longer an F32 is than an element. */
  private static final long SCALE = Float.SIZE / FORMAT.bits;

  private static final boolean FOLDS = !VARIANT.converts();
  private static final boolean READS_F32 = VARIANT.readsTotals();
  private static final boolean WRITES_F32 = VARIANT.writesTotals();
  private static final boolean AVERAGES = ARGUMENT.reduction().op() == ReduceOp.AVG;
  private static final boolean SCALED = FOLDS && ARGUMENT.reduction().op() != ReduceOp.PROD;
  private static final boolean BF16 = FORMAT == NarrowFormat.BF16;
  private static final boolean HAS_INFINITY = FORMAT.hasInfinity;

  // Fields of an element.
  private static final int SIGN = FORMAT.sign;
  private static final int SIGN_SHIFT = Float.SIZE - FORMAT.bits;
  private static final int NAN = FORMAT.nan;

  // Fields of a float that holds an element.
  private static final int DROPPED = FORMAT.dropped;
  private static final int FIELDS = (SIGN - 1) << DROPPED;
  private static final int SIGN_AND_FIELDS = ~F32_MAGNITUDE | FIELDS;
  private static final int LARGEST = FORMAT.largest << DROPPED;
  private static final int REBIAS = FORMAT.rebias;
  private static final float LEAST_NORMAL_VALUE =
      Float.intBitsToFloat(REBIAS + (1 << F32_FRACTION_BITS));

  /** A scaled float whose true value is finite, and still overflows after any division. */
  private static final int HUGE = Float.floatToRawIntBits(0x1p100f) - REBIAS;

  private WideningLoop() {}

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
    // A scaled sum is divided by a power of two just by rounding it as if it had another bias.
    boolean divides = AVERAGES && Integer.bitCount(divisor) != 1;
    int rebias =
        divides || !SCALED
            ? REBIAS
            : Integer.numberOfTrailingZeros(AVERAGES ? divisor : 1) << F32_FRACTION_BITS;
    int leastNormal = rebias + (1 << F32_FRACTION_BITS);
    int overflow = FORMAT.overflow(rebias);
    int lastNumber = FORMAT.lastNumber(rebias);
    int rounder = FORMAT.rounder(rebias);
    for (int i = 0; i < bytes; i += STEP) {
      FloatVector total;
      if (READS_F32) {
        total = FloatVector.fromMemorySegment(FLOATS, left, aOffset + SCALE * i, ORDER);
      } else {
        IntVector element =
            (IntVector)
                (IN_ONE_INT
                        ? IntVector.broadcast(INTS, left.get(JAVA_INT_UNALIGNED, aOffset + i))
                            .reinterpretShape(ELEMENTS, 0)
                        : ELEMENTS.fromMemorySegment(left, aOffset + i, ORDER))
                    .convertShape(TO_INTS, INTS, 0);
        IntVector bits = element.lanewise(LSHL, DROPPED);
        if (!BF16) {
          IntVector size = bits.and(FIELDS);
          if (SCALED) {
            bits = bits.and(SIGN_AND_FIELDS);
          } else {
            IntVector normal = size.add(REBIAS);
            FloatVector value = normal.reinterpretAsFloats();
            bits =
                normal
                    .min(value.add(value).sub(LEAST_NORMAL_VALUE).reinterpretAsInts())
                    .or(element.and(~F32_MAGNITUDE));
          }
          bits = bits.lanewise(OR, F32_EXPONENT, size.compare(GT, LARGEST));
        }
        total = bits.reinterpretAsFloats();
      }
      if (FOLDS) {
        IntVector element =
            (IntVector)
                (IN_ONE_INT
                        ? IntVector.broadcast(INTS, right.get(JAVA_INT_UNALIGNED, bOffset + i))
                            .reinterpretShape(ELEMENTS, 0)
                        : ELEMENTS.fromMemorySegment(right, bOffset + i, ORDER))
                    .convertShape(TO_INTS, INTS, 0);
        IntVector bits = element.lanewise(LSHL, DROPPED);
        if (!BF16) {
          IntVector size = bits.and(FIELDS);
          if (SCALED) {
            bits = bits.and(SIGN_AND_FIELDS);
          } else {
            IntVector normal = size.add(REBIAS);
            FloatVector value = normal.reinterpretAsFloats();
            bits =
                normal
                    .min(value.add(value).sub(LEAST_NORMAL_VALUE).reinterpretAsInts())
                    .or(element.and(~F32_MAGNITUDE));
          }
          bits = bits.lanewise(OR, F32_EXPONENT, size.compare(GT, LARGEST));
        }
        total = total.lanewise(OP, bits.reinterpretAsFloats());
      }
      if (WRITES_F32) {
        if (!FOLDS) {
          total = total.blend(Float.NaN, total.compare(NE, total));
        }
        total.intoMemorySegment(to, outOffset + SCALE * i, ORDER);
        continue;
      }
      IntVector bits = total.reinterpretAsInts();
      IntVector size = bits.and(F32_MAGNITUDE);
      IntVector judged = size;
      if (divides) {
        IntVector normal = size.min(HUGE).add(REBIAS);
        FloatVector value = normal.reinterpretAsFloats();
        IntVector sum = normal.min(value.add(value).sub(LEAST_NORMAL_VALUE).reinterpretAsInts());
        size = sum.reinterpretAsFloats().div((float) divisor).reinterpretAsInts();
        // Where nothing but a NaN becomes one, the sum tells; cutting it has hidden that.
        judged = HAS_INFINITY ? judged : size;
      }
      IntVector rounded;
      if (BF16) {
        rounded = bits.add(0x7fff).add(bits.lanewise(LSHR, DROPPED).and(1)).lanewise(LSHR, DROPPED);
      } else {
        // These are the steps of NarrowFormat.round.
        IntVector cut = HAS_INFINITY ? size.min(overflow) : size;
        IntVector exponent = cut.and(F32_EXPONENT).max(leastNormal);
        FloatVector steps =
            cut.reinterpretAsFloats().add(exponent.add(rounder).reinterpretAsFloats());
        rounded = steps.reinterpretAsInts().add(exponent.lanewise(LSHR, DROPPED));
        rounded = rounded.or(bits.lanewise(LSHR, SIGN_SHIFT).and(SIGN));
      }
      Vector<Object> result =
          rounded.blend(NAN, judged.compare(GT, lastNumber)).convertShape(TO_ELEMENTS, ELEMENTS, 0);
      if (IN_ONE_INT) {
        int four = result.reinterpretAsInts().lane(0);
        to.set(JAVA_INT_UNALIGNED, outOffset + i, four);
        also.set(JAVA_INT_UNALIGNED, twinOffset + i, four);
      } else {
        result.intoMemorySegment(to, outOffset + i, ORDER);
        if (FOLDS) {
          result.intoMemorySegment(also, twinOffset + i, ORDER);
        }
      }
    }
  }
}
