package dev.weft.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * Template: any reduction, one element at a time. It serves short inputs and the ends of long ones.
 *
 * <p>The accumulator is a {@code long} that holds an integer, or the bits of a float or a double.
 */
final class ScalarLoops extends Kernel {
  private static final Reduction REDUCTION = Template.argument(MethodHandles.lookup());
  private static final DType TYPE = REDUCTION.type();
  private static final ReduceOp OP = REDUCTION.op();
  private static final int SIZE = TYPE.byteSize();
  private static final int BITS = SIZE * Byte.SIZE;
  private static final boolean IN_F32 = REDUCTION.accumulatesInF32();
  private static final boolean UNSIGNED = REDUCTION.isUnsigned();

  @Override
  void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor,
      Scratch scratch) {
    // Setting up a compiled loop would take longer than folding a single number.
    if (bytes == Long.BYTES) {
      word(a, aOffset, b, bOffset, out, outOffset, divisor);
    } else if (bytes == SIZE) {
      element(a, aOffset, b, bOffset, out, outOffset, divisor);
    } else {
      several(a, aOffset, b, bOffset, out, outOffset, bytes, divisor);
    }
  }

  private static void several(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor) {
    for (int i = 0; i < bytes; i += SIZE) {
      element(a, aOffset + i, b, bOffset + i, out, outOffset + i, divisor);
    }
  }

  /** Folds eight bytes with one access, and so one set of checks, per operand. */
  private static void word(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int divisor) {
    long x = Segments.offHeap(a).get(JAVA_LONG_UNALIGNED, aOffset);
    long y = Segments.offHeap(b).get(JAVA_LONG_UNALIGNED, bOffset);
    long result = 0;
    for (int shift = 0; shift < Long.SIZE; shift += BITS) {
      long lane = finish(combine(decode(x >> shift), decode(y >> shift)), divisor);
      result |= (lane & (-1L >>> (Long.SIZE - BITS))) << shift;
    }
    Segments.offHeap(out).set(JAVA_LONG_UNALIGNED, outOffset, result);
  }

  @Override
  void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch) {
    for (int i = 0; i < bytes; i += SIZE) {
      long total = load(in.segment(0), in.offset(0) + at + i);
      for (int k = 1; k < in.count(); k++) {
        total = combine(total, load(in.segment(k), in.offset(k) + at + i));
      }
      long result = finish(total, divisor);
      for (int k = 0; k < out.count(); k++) {
        store(out.segment(k), out.offset(k) + at + i, result);
      }
    }
  }

  private static void element(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int divisor) {
    store(out, outOffset, finish(combine(load(a, aOffset), load(b, bOffset)), divisor));
  }

  private static long load(MemorySegment segment, long offset) {
    MemorySegment from = Segments.offHeap(segment);
    if (SIZE == 8) {
      return from.get(JAVA_LONG_UNALIGNED, offset);
    } else if (SIZE == 4) {
      return from.get(JAVA_INT_UNALIGNED, offset);
    } else if (SIZE == 1) {
      return from.get(JAVA_BYTE, offset);
    }
    return decode(from.get(JAVA_SHORT_UNALIGNED, offset));
  }

  /** The accumulator for the element in the lowest bits. */
  private static long decode(long bits) {
    if (TYPE == DType.F16) {
      return Float.floatToRawIntBits(Float.float16ToFloat((short) bits));
    } else if (TYPE == DType.BF16) {
      return bits << 16;
    }
    return IN_F32 ? bits : (bits << (Long.SIZE - BITS)) >> (Long.SIZE - BITS);
  }

  private static void store(MemorySegment segment, long offset, long bits) {
    MemorySegment to = Segments.offHeap(segment);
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
    }
    return OP == ReduceOp.PROD ? x * y : x + y;
  }

  /** Divides, rounds, and gives NaN and true their one form. */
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
    }
    return TYPE == DType.F16 ? Floats.toF16(value) : Floats.toBf16(value);
  }
}
