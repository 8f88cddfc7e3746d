package dev.weft.kernel;

/** Conversions of single F16 and BF16 values. Narrowing rounds to nearest even. */
final class Halves {
  static final short F16_NAN = 0x7e00;
  static final short BF16_NAN = 0x7fc0;

  private Halves() {}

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
