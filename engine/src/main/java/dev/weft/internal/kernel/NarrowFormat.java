package dev.weft.internal.kernel;

import dev.weft.DType;

/** The layout of each narrow type's bits, and the constants with which loops convert it. */
enum NarrowFormat {
  F16(16, 10, true, Floats.F16_NAN),
  BF16(16, 7, true, 0x7fc0),
  F8_E4M3(8, 3, false, 0x7f),
  F8_E5M2(8, 2, true, 0x7f);

  static final int F32_FRACTION_BITS = 23;
  static final int F32_EXPONENT = 0x7f80_0000;
  static final int F32_MAGNITUDE = 0x7fff_ffff;

  final int bits;
  final boolean hasInfinity;

  /** The one NaN that results have. */
  final int nan;

  final int sign;

  /** The greatest finite value. */
  final int largest;

  /** How many more fraction bits F32 has. */
  final int dropped;

  /** What turns this type's exponent into that of F32, in the place of the latter. */
  final int rebias;

  /** The value of each element, for the types of one byte. */
  @SuppressWarnings("ImmutableEnumChecker") // Only the constructor writes to it.
  private final float[] values;

  NarrowFormat(int bits, int fractionBits, boolean hasInfinity, int nan) {
    this.bits = bits;
    this.hasInfinity = hasInfinity;
    this.nan = nan;
    sign = 1 << (bits - 1);
    largest = sign - 1 - (hasInfinity ? 1 << fractionBits : 1);
    dropped = F32_FRACTION_BITS - fractionBits;
    int bias = (1 << (bits - fractionBits - 2)) - 1;
    rebias = (Float.MAX_EXPONENT - bias) << F32_FRACTION_BITS;
    values = new float[bits == Byte.SIZE ? 1 << bits : 0];
    for (int element = 0; element < values.length; element++) {
      int size = element & (sign - 1);
      float value;
      if (size > largest) {
        value = hasInfinity && size == largest + 1 ? Float.POSITIVE_INFINITY : Float.NaN;
      } else if (size < 1 << fractionBits) {
        value = Math.scalb((float) size, 1 - bias - fractionBits);
      } else {
        value = Float.intBitsToFloat((size << dropped) + rebias);
      }
      values[element] = element == size ? value : -value;
    }
  }

  static NarrowFormat of(DType narrow) {
    if (narrow.byteSize() == 1) {
      return narrow == DType.F8_E4M3 ? F8_E4M3 : F8_E5M2;
    }
    return narrow == DType.F16 ? F16 : BF16;
  }

  /** The bits of the F32 that follows the greatest finite value, to which larger ones are cut. */
  int overflow() {
    return ((largest + 1) << dropped) + rebias;
  }

  /** The bits of the greatest F32 that does not become NaN. A tie rounds to the even neighbour. */
  int lastNumber() {
    return hasInfinity ? F32_EXPONENT : overflow() - (1 << (dropped - 1));
  }

  /**
   * Added to a value's exponent, this gives a float whose last place is one step of this type. So
   * the processor rounds when it adds the value to that float, and leaves the number of steps in
   * the low bits. Those start from a number that cancels the difference of the exponents' biases.
   */
  int rounder() {
    int leastNormal = rebias + (1 << F32_FRACTION_BITS);
    return (dropped << F32_FRACTION_BITS) + (-(leastNormal >>> dropped) & (2 * sign - 1));
  }

  /** For the types of one byte. */
  float widen(byte element) {
    return values[element & 0xff];
  }

  /** Rounds to nearest even, for the types of one byte. */
  byte round(float value) {
    int all = Float.floatToRawIntBits(value);
    if ((all & F32_MAGNITUDE) > lastNumber()) {
      return (byte) nan;
    }
    int size = Math.min(all & F32_MAGNITUDE, overflow());
    int exponent = Math.max(size & F32_EXPONENT, rebias + (1 << F32_FRACTION_BITS));
    float steps = Float.intBitsToFloat(size) + Float.intBitsToFloat(exponent + rounder());
    return (byte)
        ((Float.floatToRawIntBits(steps) + (exponent >>> dropped)) | ((all >> 31) & sign));
  }
}
