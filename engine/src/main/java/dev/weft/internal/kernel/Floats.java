package dev.weft.internal.kernel;

import dev.weft.ReduceOp;

/** Arithmetic on single values that accumulate in F32. Narrowing rounds to nearest even. */
final class Floats {
  static final short F16_NAN = 0x7e00;
  static final short F16_INFINITY = 0x7c00;

  /** All bits of an F16 or a BF16 but the sign. */
  static final short HALF_MAGNITUDE = 0x7fff;

  private Floats() {}

  /** One step of a fold. Callers pass a constant operator, which leaves a single instruction. */
  static float apply(ReduceOp op, float x, float y) {
    if (op == ReduceOp.MIN) {
      return Math.min(x, y);
    } else if (op == ReduceOp.MAX) {
      return Math.max(x, y);
    }
    return op == ReduceOp.PROD ? x * y : x + y;
  }

  static float fromBf16(short bits) {
    return Float.intBitsToFloat(bits << 16);
  }

  static short toBf16(float value) {
    // floatToIntBits gives every NaN as 7fc00000, which the rounding leaves alone.
    int bits = Float.floatToIntBits(value);
    return (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
  }

  static short toF16(float value) {
    return Float.isNaN(value) ? F16_NAN : Float.floatToFloat16(value);
  }
}
