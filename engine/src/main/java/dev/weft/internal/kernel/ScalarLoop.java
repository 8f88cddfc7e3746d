package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * The template for any reduction, one element at a time. It serves short inputs and the ends of
 * long ones.
 *
 * <p>The accumulator is a {@code long} that holds an integer, or the bits of a float or a double.
 */
final class ScalarLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final Reduction REDUCTION = ARGUMENT.reduction();
  private static final DType TYPE = REDUCTION.type();
  private static final ReduceOp OP = REDUCTION.op();
  private static final int SIZE = TYPE.byteSize();
  private static final boolean IN_F32 = REDUCTION.accumulatesInF32();
  private static final boolean FP8 = IN_F32 && SIZE == 1;
  private static final boolean UNSIGNED = REDUCTION.comparesUnsigned();
  private static final boolean READS_F32 = REDUCTION.isNarrow() && ARGUMENT.variant().readsTotals();
  private static final boolean WRITES_F32 =
      REDUCTION.isNarrow() && ARGUMENT.variant().writesTotals();

  /** How many times longer an F32 total is than an element. */
  private static final long TOTAL_SCALE = Float.BYTES / SIZE;

  private ScalarLoop() {}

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
    for (int i = 0; i < bytes; i += SIZE) {
      long x =
          READS_F32
              ? left.get(JAVA_INT_UNALIGNED, aOffset + TOTAL_SCALE * i)
              : load(left, aOffset + i);
      long total = combine(x, load(right, bOffset + i));
      if (WRITES_F32) {
        to.set(JAVA_INT_UNALIGNED, outOffset + TOTAL_SCALE * i, (int) total);
      } else {
        long result = finish(total, divisor);
        store(to, outOffset + i, result);
        store(also, twinOffset + i, result);
      }
    }
  }

  private static long load(MemorySegment from, long offset) {
    if (SIZE == 8) {
      return from.get(JAVA_LONG_UNALIGNED, offset);
    } else if (SIZE == 4) {
      return from.get(JAVA_INT_UNALIGNED, offset);
    } else if (SIZE == 1) {
      byte bits = from.get(JAVA_BYTE, offset);
      return FP8 ? Float.floatToRawIntBits(NarrowFormat.of(TYPE).widen(bits)) : bits;
    }
    short bits = from.get(JAVA_SHORT_UNALIGNED, offset);
    if (TYPE == DType.F16) {
      return Float.floatToRawIntBits(Float.float16ToFloat(bits));
    }
    return TYPE == DType.BF16 ? (long) bits << 16 : bits;
  }

  private static void store(MemorySegment to, long offset, long bits) {
    if (SIZE == 8) {
      to.set(JAVA_LONG_UNALIGNED, offset, bits);
    } else if (SIZE == 4) {
      to.set(JAVA_INT_UNALIGNED, offset, (int) bits);
    } else if (SIZE == 2) {
      to.set(JAVA_SHORT_UNALIGNED, offset, (short) bits);
    } else {
      to.set(JAVA_BYTE, offset, (byte) bits);
    }
  }

  private static long combine(long x, long y) {
    if (IN_F32) {
      return Float.floatToRawIntBits(
          Floats.apply(OP, Float.intBitsToFloat((int) x), Float.intBitsToFloat((int) y)));
    } else if (TYPE == DType.F64) {
      return Double.doubleToRawLongBits(
          doubles(Double.longBitsToDouble(x), Double.longBitsToDouble(y)));
    }
    return integers(x, y);
  }

  private static double doubles(double x, double y) {
    if (OP == ReduceOp.MIN) {
      return Math.min(x, y);
    } else if (OP == ReduceOp.MAX) {
      return Math.max(x, y);
    }
    return OP == ReduceOp.PROD ? x * y : x + y;
  }

  private static long integers(long x, long y) {
    // Sign extension keeps the unsigned order, and flipping the top bit turns it into the signed.
    long bias = UNSIGNED ? Long.MIN_VALUE : 0;
    if (OP == ReduceOp.MIN) {
      return Math.min(x ^ bias, y ^ bias) ^ bias;
    } else if (OP == ReduceOp.MAX) {
      return Math.max(x ^ bias, y ^ bias) ^ bias;
    } else if (OP == ReduceOp.BAND) {
      return x & y;
    } else if (OP == ReduceOp.BOR) {
      return x | y;
    } else if (OP == ReduceOp.BXOR) {
      return TYPE == DType.BOOL ? (x == 0 ? 0 : 1) ^ (y == 0 ? 0 : 1) : x ^ y;
    }
    return OP == ReduceOp.PROD ? x * y : x + y;
  }

  /** Divides, rounds, and gives NaN and true their canonical bits. */
  private static long finish(long total, int divisor) {
    if (IN_F32) {
      float value = Float.intBitsToFloat((int) total);
      return round(OP == ReduceOp.AVG ? value / divisor : value);
    } else if (TYPE == DType.F64) {
      double value = Double.longBitsToDouble(total);
      return Double.doubleToLongBits(OP == ReduceOp.AVG ? value / divisor : value);
    } else if (TYPE == DType.BOOL) {
      return total == 0 ? 0 : 1;
    }
    return total;
  }

  private static int round(float value) {
    if (TYPE == DType.F32) {
      return Float.floatToIntBits(value);
    } else if (FP8) {
      return NarrowFormat.of(TYPE).round(value);
    }
    return TYPE == DType.F16 ? Floats.toF16(value) : Floats.toBf16(value);
  }
}
