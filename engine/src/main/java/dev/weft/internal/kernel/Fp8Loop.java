package dev.weft.internal.kernel;

import static dev.weft.internal.kernel.Floats.F16_INFINITY;
import static dev.weft.internal.kernel.Floats.HALF_MAGNITUDE;
import static jdk.incubator.vector.VectorOperators.B2S;
import static jdk.incubator.vector.VectorOperators.GT;
import static jdk.incubator.vector.VectorOperators.LSHL;
import static jdk.incubator.vector.VectorOperators.LSHR;
import static jdk.incubator.vector.VectorOperators.S2B;

import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;
import java.nio.ByteOrder;
import jdk.incubator.vector.ByteVector;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.ShortVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorShape;
import jdk.incubator.vector.VectorSpecies;

/**
 * The template for SUM, PROD and AVG of the FP8 types, over half vectors. Like {@link VectorLoop},
 * it calls no helper method.
 *
 * <p>A shift turns an element into an F16. That has the element's value in E5M2, and a 256th of it
 * in E4M3, also if it is subnormal. So vector loops shift a tile of elements and round a tile of
 * results, and between them a plain loop computes as in {@link F16Loop}. Shifting an element
 * straight into an F32 would make its subnormals those of F32, which some processors add a hundred
 * times more slowly.
 */
final class Fp8Loop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final NarrowFormat FORMAT = NarrowFormat.of(ARGUMENT.reduction().type());
  private static final VectorSpecies<Short> SHORTS =
      VectorSpecies.of(short.class, VectorOperations.SHAPE);
  private static final VectorSpecies<Byte> BYTES =
      VectorSpecies.of(byte.class, VectorShape.forBitSize(SHORTS.length() * Byte.SIZE));
  private static final VectorSpecies<Float> FLOATS =
      VectorSpecies.of(float.class, VectorOperations.SHAPE);
  private static final ByteOrder ORDER = ByteOrder.nativeOrder();
  private static final int LANES = SHORTS.length();
  private static final boolean E4M3 = FORMAT == NarrowFormat.F8_E4M3;
  private static final boolean READS_TOTALS = ARGUMENT.variant().readsTotals();
  private static final boolean WRITES_TOTALS = ARGUMENT.variant().writesTotals();
  private static final boolean MULTIPLIES = ARGUMENT.reduction().op() == ReduceOp.PROD;
  private static final boolean DIVIDES =
      !WRITES_TOTALS && ARGUMENT.reduction().op() == ReduceOp.AVG;

  /** The sum or product of just two elements gives the same result by way of the nearest F16. */
  private static final boolean ROUNDS_TWICE = !READS_TOTALS && !WRITES_TOTALS && !DIVIDES;

  /** Gives a running product its true value, so that it leaves F32's range just when that does. */
  private static final float PRODUCT_SCALE =
      E4M3 ? (READS_TOTALS ? 1 : 256) * (WRITES_TOTALS ? 256 : 1) : 1;

  /** The bits of an F32 that lie more than two places below an element's last. */
  private static final int FAR_BITS = (1 << (FORMAT.dropped - 2)) - 1;

  /** How many more fraction bits an F16 has than an element. */
  private static final int SHIFT = FORMAT.dropped - NarrowFormat.F16.dropped;

  // Fields of an F16 that holds an element.
  private static final short TOP_OF_EXPONENT = 0x4000;
  private static final short LAST_PLACE = (short) (1 << SHIFT);
  private static final short BELOW_HALF = (short) (LAST_PLACE / 2 - 1);

  /** The greatest magnitude that does not become NaN. */
  private static final short LAST_NUMBER =
      E4M3 ? (short) ((FORMAT.largest << SHIFT) + LAST_PLACE / 2) : F16_INFINITY;

  // Fields of an element.
  private static final short SIGN = (short) FORMAT.sign;
  private static final short NAN = (short) FORMAT.nan;

  private Fp8Loop() {}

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
    Tiles tiles = scratch.madeTiles();
    short[] xs = tiles.leftHalves;
    short[] ys = tiles.rightHalves;
    short[] results = tiles.halves;
    float[] totals = tiles.total;
    boolean byPowerOfTwo = Integer.bitCount(divisor) == 1;
    float reciprocal = 1f / divisor;
    for (int done = 0; done < bytes; done += Tiles.LENGTH) {
      int count = Math.min(Tiles.LENGTH, bytes - done);
      long aStart = aOffset + done;
      long bStart = bOffset + done;
      for (int i = 0; i < count; i += LANES) {
        if (!READS_TOTALS) {
          ByteVector elements = ByteVector.fromMemorySegment(BYTES, left, aStart + i, ORDER);
          ShortVector x =
              ((ShortVector) elements.convertShape(B2S, SHORTS, 0)).lanewise(LSHL, SHIFT);
          if (E4M3) {
            // The exponent's top bit is to be set in a NaN alone, which alone carries into it.
            x = x.and((short) ~TOP_OF_EXPONENT);
            x = x.or(x.add(LAST_PLACE).and(TOP_OF_EXPONENT));
          }
          x.intoArray(xs, i);
        }
        ByteVector elements = ByteVector.fromMemorySegment(BYTES, right, bStart + i, ORDER);
        ShortVector y = ((ShortVector) elements.convertShape(B2S, SHORTS, 0)).lanewise(LSHL, SHIFT);
        if (E4M3) {
          y = y.and((short) ~TOP_OF_EXPONENT);
          y = y.or(y.add(LAST_PLACE).and(TOP_OF_EXPONENT));
        }
        y.intoArray(ys, i);
      }
      for (int i = 0; i < count; i++) {
        float x = READS_TOTALS ? totals[i] : Float.float16ToFloat(xs[i]);
        float y = Float.float16ToFloat(ys[i]);
        float total = MULTIPLIES ? x * (y * PRODUCT_SCALE) : x + y;
        if (ROUNDS_TWICE) {
          results[i] = Float.floatToFloat16(total);
        } else if (DIVIDES) {
          totals[i] = byPowerOfTwo ? total * reciprocal : total / divisor;
        } else {
          totals[i] = total;
        }
      }
      if (WRITES_TOTALS) {
        return;
      }
      if (!ROUNDS_TWICE) {
        // Rounded to odd, a total fits an F16, and stays on its side of every tie between elements.
        for (int i = 0; i < count; i += LANES / 2) {
          IntVector bits = FloatVector.fromArray(FLOATS, totals, i).reinterpretAsInts();
          bits = bits.or(bits.and(FAR_BITS).add(FAR_BITS)).and(~FAR_BITS);
          bits.reinterpretAsFloats().intoArray(totals, i);
        }
        for (int i = 0; i < count; i++) {
          results[i] = Float.floatToFloat16(totals[i]);
        }
      }
      long outStart = outOffset + done;
      long twinStart = twinOffset + done;
      for (int i = 0; i < count; i += LANES) {
        ShortVector half = ShortVector.fromArray(SHORTS, results, i);
        // Rounds to nearest even.
        ShortVector odd = half.lanewise(LSHR, SHIFT).and((short) 1);
        ShortVector rounded = half.add(BELOW_HALF).add(odd).lanewise(LSHR, SHIFT);
        if (E4M3) {
          rounded = rounded.or(half.lanewise(LSHR, Byte.SIZE).and(SIGN));
        }
        Vector<Byte> result =
            rounded
                .blend(NAN, half.and(HALF_MAGNITUDE).compare(GT, LAST_NUMBER))
                .convertShape(S2B, BYTES, 0);
        result.intoMemorySegment(to, outStart + i, ORDER);
        result.intoMemorySegment(also, twinStart + i, ORDER);
      }
    }
  }
}
