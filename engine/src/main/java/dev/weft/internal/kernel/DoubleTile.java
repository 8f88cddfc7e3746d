package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;

import java.lang.foreign.MemorySegment;

/** A tile of F64 values on their way from or to the floats of {@link Tiles}. */
final class DoubleTile {
  private final double[] values = new double[Tiles.LENGTH];

  void load(MemorySegment from, long offset, int count) {
    MemorySegment.copy(from, JAVA_DOUBLE_UNALIGNED, offset, values, 0, count);
  }

  /** Stores the values, with the canonical NaN. */
  void store(MemorySegment to, long offset, int count) {
    for (int i = 0; i < count; i++) {
      if (Double.isNaN(values[i])) {
        values[i] = Double.NaN;
      }
    }
    MemorySegment.copy(values, 0, to, JAVA_DOUBLE_UNALIGNED, offset, count);
  }

  void widen(float[] from, int count) {
    for (int i = 0; i < count; i++) {
      values[i] = from[i];
    }
  }

  void roundToNearest(float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = (float) values[i];
    }
  }

  /**
   * Gives an inexact value the neighbouring float whose last bit is set. That is never a tie in a
   * narrow type, so rounding it again gives what rounding the double once would.
   */
  void roundToOdd(float[] to, int count) {
    for (int i = 0; i < count; i++) {
      float nearest = (float) values[i];
      long excess = Double.doubleToRawLongBits(nearest) - Double.doubleToRawLongBits(values[i]);
      int towardsZero = Float.floatToRawIntBits(nearest) - (int) (-excess >>> 63);
      to[i] =
          Float.isNaN(nearest)
              ? nearest
              : Float.intBitsToFloat(towardsZero | (Long.signum(excess) & 1));
    }
  }
}
