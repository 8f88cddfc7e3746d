package dev.weft.internal.kernel;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;

/**
 * Moves values of F32 and the narrow types between segments and <em>tiles</em>, which are arrays
 * small enough to stay in cache.
 *
 * <p>Loops over arrays are tolerably fast before they are compiled and take little time to compile,
 * and only over arrays does the JIT use the processor's vector instructions for F16.
 */
final class Tiles {
  static final int LENGTH = 2048;

  private static final long F32_SIGNS = 0x8000_0000_8000_0000L;
  private static final long F32_FRACTIONS = 0x007f_ffff_007f_ffffL;
  private static final long F16_SIGNS = 0x8000_8000_8000_8000L;
  private static final long F16_FRACTIONS = 0x03ff_03ff_03ff_03ffL;

  final float[] total = new float[LENGTH];
  final float[] next = new float[LENGTH];
  final short[] halves = new short[LENGTH];
  final short[] leftHalves = new short[LENGTH];
  final short[] rightHalves = new short[LENGTH];
  private final byte[] quarters = new byte[LENGTH];
  private final long[] words = new long[LENGTH * Float.BYTES / Long.BYTES];

  /** Reads {@code count} elements as floats. */
  void load(DType type, MemorySegment from, long offset, float[] to, int count) {
    if (type == DType.F32) {
      MemorySegment.copy(from, JAVA_FLOAT_UNALIGNED, offset, to, 0, count);
      return;
    } else if (type.byteSize() == 1) {
      MemorySegment.copy(from, JAVA_BYTE, offset, quarters, 0, count);
      widenFp8(NarrowFormat.of(type), quarters, to, count);
      return;
    }
    copy(from, offset, halves, count);
    if (type == DType.F16) {
      widenF16(halves, to, count);
    } else {
      widenBf16(halves, to, count);
    }
  }

  static void copy(MemorySegment from, long offset, short[] to, int count) {
    MemorySegment.copy(from, JAVA_SHORT_UNALIGNED, offset, to, 0, count);
  }

  /** Turns {@link #total} into results for {@link #store}, but for their NaNs. */
  void round(DType type, int count) {
    if (type == DType.F16) {
      narrowF16(total, halves, count);
    } else if (type == DType.BF16) {
      narrowBf16(total, halves, count);
    } else if (type.byteSize() == 1) {
      narrowFp8(NarrowFormat.of(type), total, quarters, count);
    }
  }

  /** Gives the NaNs among the results the canonical bits. Rounding has done so for BF16 and FP8. */
  void fixNaNs(DType type, int count) {
    if (type != DType.F32 && type != DType.F16) {
      return;
    }
    for (int i = 0; i < count; i++) {
      if (type == DType.F32 && Float.isNaN(total[i])) {
        total[i] = Float.NaN;
      } else if (type == DType.F16 && Float.isNaN(Float.float16ToFloat(halves[i]))) {
        halves[i] = Floats.F16_NAN;
      }
    }
  }

  /**
   * Whether stored results need {@link #fixNaNs}. The JIT vectorizes this search, but not that
   * repair.
   *
   * @param bytes a multiple of 8
   */
  boolean holdsNaN(DType type, MemorySegment results, long offset, int bytes) {
    if (type != DType.F32 && type != DType.F16) {
      return false;
    }
    int count = bytes / Long.BYTES;
    MemorySegment.copy(results, JAVA_LONG_UNALIGNED, offset, words, 0, count);
    return type == DType.F32
        ? carriesIntoSign(words, count, F32_SIGNS, F32_FRACTIONS)
        : carriesIntoSign(words, count, F16_SIGNS, F16_FRACTIONS);
  }

  void store(DType type, MemorySegment to, long offset, int count) {
    if (type == DType.F32) {
      MemorySegment.copy(total, 0, to, JAVA_FLOAT_UNALIGNED, offset, count);
    } else if (type.byteSize() == 1) {
      MemorySegment.copy(quarters, 0, to, JAVA_BYTE, offset, count);
    } else {
      MemorySegment.copy(halves, 0, to, JAVA_SHORT_UNALIGNED, offset, count);
    }
  }

  /** Only a magnitude above infinity's overflows when the largest fraction is added to it. */
  private static boolean carriesIntoSign(long[] words, int count, long signs, long fractions) {
    long any = 0;
    for (int i = 0; i < count; i++) {
      any |= (words[i] & ~signs) + fractions;
    }
    return (any & signs) != 0;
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

  private static void widenFp8(NarrowFormat format, byte[] from, float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = format.widen(from[i]);
    }
  }

  private static void narrowFp8(NarrowFormat format, float[] from, byte[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = format.round(from[i]);
    }
  }

  private static void narrowF16(float[] from, short[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Float.floatToFloat16(from[i]);
    }
  }

  private static void narrowBf16(float[] from, short[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Floats.toBf16(from[i]);
    }
  }
}
