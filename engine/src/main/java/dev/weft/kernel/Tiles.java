package dev.weft.kernel;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;

/**
 * Moves F32, BF16 and F16 values between segments of any origin and short {@code float} arrays.
 *
 * <p>Loops over arrays are tolerably fast before they are compiled and take little time to compile,
 * and only over arrays does the JIT use the processor's vector instructions for F16.
 */
final class Tiles {
  static final int LENGTH = 1024;

  final float[] total = new float[LENGTH];
  final float[] next = new float[LENGTH];
  final short[] halves = new short[LENGTH];
  final short[] otherHalves = new short[LENGTH];

  /** Reads {@code count} elements as floats. */
  void load(DType type, MemorySegment from, long offset, float[] to, int count) {
    if (type == DType.F32) {
      MemorySegment.copy(from, JAVA_FLOAT_UNALIGNED, offset, to, 0, count);
      return;
    }
    MemorySegment.copy(from, JAVA_SHORT_UNALIGNED, offset, halves, 0, count);
    if (type == DType.F16) {
      widenF16(halves, to, count);
    } else {
      widenBf16(halves, to, count);
    }
  }

  void divide(int count, float divisor) {
    for (int i = 0; i < count; i++) {
      total[i] /= divisor;
    }
  }

  /** Turns {@link #total} into results, ready for {@link #store}. */
  void round(DType type, int count) {
    if (type == DType.F32) {
      canonicalize(total, count);
    } else if (type == DType.F16) {
      narrowF16(total, halves, count);
    } else {
      narrowBf16(total, halves, count);
    }
  }

  void store(DType type, MemorySegment to, long offset, int count) {
    if (type == DType.F32) {
      MemorySegment.copy(total, 0, to, JAVA_FLOAT_UNALIGNED, offset, count);
    } else {
      MemorySegment.copy(halves, 0, to, JAVA_SHORT_UNALIGNED, offset, count);
    }
  }

  private static void widenF16(short[] from, float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Float.float16ToFloat(from[i]);
    }
  }

  private static void widenBf16(short[] from, float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Floats.fromBf16(from[i]);
    }
  }

  private static void narrowF16(float[] from, short[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Floats.toF16(from[i]);
    }
  }

  private static void narrowBf16(float[] from, short[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Floats.toBf16(from[i]);
    }
  }

  private static void canonicalize(float[] values, int count) {
    for (int i = 0; i < count; i++) {
      if (Float.isNaN(values[i])) {
        values[i] = Float.NaN;
      }
    }
  }
}
