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

import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template that converts a narrow type to and from F32, with each element in a whole F32 lane.
 * Like {@link VectorLoop}, it calls no helper.
 *
 * <p>An element with its exponent moved to F32's bias is its true value v, unless it is subnormal.
 * Then the true value is 2v less the least normal value, which is below v in just that case. The
 * obvious multiplication is a hundred times slower on some processors, if an operand is subnormal.
 */
final class WideningLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final NarrowFormat FORMAT = NarrowFormat.of(ARGUMENT.reduction().type());
  private static final VectorSpecies<Integer> INTS =
      VectorSpecies.of(int.class, VectorOperations.SHAPE);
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

  private static final boolean WIDENS = ARGUMENT.variant() == LoopVariant.WIDEN;
  private static final boolean BF16 = FORMAT == NarrowFormat.BF16;
  private static final boolean HAS_INFINITY = FORMAT.hasInfinity;

  // Fields of an element.
  private static final int SIGN = FORMAT.sign;
  private static final int SIGN_SHIFT = Float.SIZE - FORMAT.bits;
  private static final int NAN = FORMAT.nan;

  // Fields of a float that holds an element.
  private static final int DROPPED = FORMAT.dropped;
  private static final int FIELDS = (SIGN - 1) << DROPPED;
  private static final int LARGEST = FORMAT.largest << DROPPED;
  private static final int REBIAS = FORMAT.rebias;
  private static final int LEAST_NORMAL = REBIAS + (1 << F32_FRACTION_BITS);
  private static final float LEAST_NORMAL_VALUE = Float.intBitsToFloat(LEAST_NORMAL);
  private static final int OVERFLOW = FORMAT.overflow();
  private static final int LAST_NUMBER = FORMAT.lastNumber();
  private static final int ROUNDER = FORMAT.rounder();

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
    MemorySegment from = NativeSegments.unowned(a);
    MemorySegment to = NativeSegments.unowned(out);
    if (bytes == 0) {
      return;
    }
    for (int i = 0; i < bytes; i += STEP) {
      if (WIDENS) {
        IntVector element =
            (IntVector)
                (IN_ONE_INT
                        ? IntVector.broadcast(INTS, from.get(JAVA_INT_UNALIGNED, aOffset + i))
                            .reinterpretShape(ELEMENTS, 0)
                        : ELEMENTS.fromMemorySegment(from, aOffset + i, ORDER))
                    .convertShape(TO_INTS, INTS, 0);
        IntVector bits = element.lanewise(LSHL, DROPPED);
        if (!BF16) {
          IntVector size = bits.and(FIELDS);
          IntVector normal = size.add(REBIAS);
          FloatVector value = normal.reinterpretAsFloats();
          bits =
              normal
                  .min(value.add(value).sub(LEAST_NORMAL_VALUE).reinterpretAsInts())
                  .or(element.and(~F32_MAGNITUDE))
                  .lanewise(OR, F32_EXPONENT, size.compare(GT, LARGEST));
        }
        FloatVector wide = bits.reinterpretAsFloats();
        wide = wide.blend(Float.NaN, wide.compare(NE, wide));
        wide.intoMemorySegment(to, outOffset + SCALE * i, ORDER);
        continue;
      }
      IntVector bits = IntVector.fromMemorySegment(INTS, from, aOffset + SCALE * i, ORDER);
      IntVector size = bits.and(F32_MAGNITUDE);
      IntVector rounded;
      if (BF16) {
        rounded = bits.add(0x7fff).add(bits.lanewise(LSHR, DROPPED).and(1)).lanewise(LSHR, DROPPED);
      } else {
        // These are the steps of NarrowFormat.round.
        IntVector cut = HAS_INFINITY ? size.min(OVERFLOW) : size;
        IntVector exponent = cut.and(F32_EXPONENT).max(LEAST_NORMAL);
        FloatVector steps =
            cut.reinterpretAsFloats().add(exponent.add(ROUNDER).reinterpretAsFloats());
        rounded = steps.reinterpretAsInts().add(exponent.lanewise(LSHR, DROPPED));
        rounded = rounded.or(bits.lanewise(LSHR, SIGN_SHIFT).and(SIGN));
      }
      Vector<Object> result =
          rounded.blend(NAN, size.compare(GT, LAST_NUMBER)).convertShape(TO_ELEMENTS, ELEMENTS, 0);
      if (IN_ONE_INT) {
        to.set(JAVA_INT_UNALIGNED, outOffset + i, result.reinterpretAsInts().lane(0));
      } else {
        result.intoMemorySegment(to, outOffset + i, ORDER);
      }
    }
  }
}
