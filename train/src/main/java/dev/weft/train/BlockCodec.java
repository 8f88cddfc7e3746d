package dev.weft.train;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;

import dev.weft.DType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Converts blocks of F32 to a narrow type and back. An encoded block is an F32 scale followed by
 * the narrow values. The scale is a power of two, so scaling itself loses nothing, and each block
 * has its own, so a layer with small gradients keeps its precision beside one with large ones.
 */
final class BlockCodec {
  static final int BLOCK = 1024;

  private static final int EXPONENT_BITS = 0x7f80_0000;

  private final DType type;

  /** The exponent that a block's greatest value gets: the last from which it can round up. */
  private final int topExponent;

  private final MemorySegment wide;
  private final MemorySegment narrow;
  private final float[] scratch = new float[BLOCK];

  BlockCodec(Compression compression, Arena arena) {
    type =
        switch (compression) {
          case BF16 -> DType.BF16;
          case F16 -> DType.F16;
          case FP8 -> DType.F8_E4M3;
          case NONE -> throw new AssertionError("uncompressed gradients need no codec");
        };
    topExponent = type == DType.F8_E4M3 ? 7 : 14;
    wide = arena.allocate(JAVA_FLOAT, BLOCK);
    narrow = arena.allocate((long) BLOCK * type.byteSize(), Long.BYTES);
  }

  long encodedBytes() {
    return Float.BYTES + narrow.byteSize();
  }

  /** Encodes values that are finite or NaN, and replaces each with its rounding error. */
  void encode(float[] values, MemorySegment out, long offset) {
    float greatest = 0;
    for (float value : values) {
      if (Math.abs(value) > greatest) {
        greatest = Math.abs(value);
      }
    }
    int shift = Math.min(topExponent - Math.getExponent(greatest), -Float.MIN_EXPONENT);
    float factor = Math.scalb(1f, shift);
    for (int i = 0; i < BLOCK; i++) {
      scratch[i] = values[i] * factor;
    }
    MemorySegment.copy(scratch, 0, wide, JAVA_FLOAT, 0, BLOCK);
    DType.convert(wide, DType.F32, narrow, type);
    out.set(JAVA_FLOAT_UNALIGNED, offset, 1 / factor);
    MemorySegment.copy(narrow, 0, out, offset + Float.BYTES, narrow.byteSize());
    float[] rounded = decode(out, offset);
    for (int i = 0; i < BLOCK; i++) {
      values[i] -= rounded[i];
    }
  }

  /** Returns the block's values, which are valid until the next call. */
  float[] decode(MemorySegment in, long offset) {
    float scale = in.get(JAVA_FLOAT_UNALIGNED, offset);
    MemorySegment.copy(in, offset + Float.BYTES, narrow, 0, narrow.byteSize());
    DType.convert(narrow, type, wide, DType.F32);
    MemorySegment.copy(wide, JAVA_FLOAT, 0, scratch, 0, BLOCK);
    for (int i = 0; i < BLOCK; i++) {
      scratch[i] = withoutSubnormal(saturate(scratch[i] * scale));
    }
    return scratch;
  }

  /** Keeps a value that has been rounded up past the greatest F32 finite. NaN stays NaN. */
  static float saturate(float value) {
    return Math.max(-Float.MAX_VALUE, Math.min(Float.MAX_VALUE, value));
  }

  /** Tensor libraries make some threads flush subnormals, and all must decode the same bits. */
  private static float withoutSubnormal(float value) {
    int bits = Float.floatToRawIntBits(value);
    return Float.intBitsToFloat(bits & (-(bits & EXPONENT_BITS) >> 31));
  }
}
