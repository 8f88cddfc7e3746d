package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;

/** Arithmetic on segments of F32. */
final class FloatSegments {
  private FloatSegments() {}

  static MemorySegment slice(MemorySegment floats, long first, long count) {
    return floats.asSlice(first * Float.BYTES, count * Float.BYTES);
  }

  /** A factor of 0 gives zeros, even in place of values that are not finite. */
  static void scale(MemorySegment floats, double factor) {
    if (factor == 0) {
      floats.fill((byte) 0);
    } else if (factor != 1) {
      long count = floats.byteSize() / Float.BYTES;
      for (long i = 0; i < count; i++) {
        floats.setAtIndex(JAVA_FLOAT, i, (float) (floats.getAtIndex(JAVA_FLOAT, i) * factor));
      }
    }
  }

  /** In F64, where it cannot overflow, so the result is finite exactly if all the values are. */
  static double sumOfSquares(MemorySegment floats) {
    long count = floats.byteSize() / Float.BYTES;
    // Two sums, because each addition has to wait for the one before it.
    double even = 0;
    double odd = 0;
    for (long i = 0; i < count - 1; i += 2) {
      even += square(floats, i);
      odd += square(floats, i + 1);
    }
    return even + odd + (count % 2 == 0 ? 0 : square(floats, count - 1));
  }

  private static double square(MemorySegment floats, long index) {
    double value = floats.getAtIndex(JAVA_FLOAT, index);
    return value * value;
  }
}
