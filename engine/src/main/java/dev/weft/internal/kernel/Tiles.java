package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.internal.memory.SegmentCopy;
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

  private static final long F16_SIGNS = 0x8000_8000_8000_8000L;
  private static final long F16_FRACTIONS = 0x03ff_03ff_03ff_03ffL;

  final float[] total = new float[LENGTH];
  final float[] next = new float[LENGTH];
  final short[] halves = new short[LENGTH];
  final short[] leftHalves = new short[LENGTH];
  final short[] rightHalves = new short[LENGTH];
  private final byte[] quarters = new byte[LENGTH];
  private final long[] words = new long[LENGTH * Short.BYTES / Long.BYTES];

  // An element of these holds two of BF16.
  final int[] leftPairs = new int[LENGTH / 2];
  final int[] rightPairs = new int[LENGTH / 2];

  // The JDK's copies to and from arrays would be much more code for the JIT to compile.
  private final MemorySegment totalBytes = MemorySegment.ofArray(total);
  private final MemorySegment nextBytes = MemorySegment.ofArray(next);
  private final MemorySegment halfBytes = MemorySegment.ofArray(halves);
  private final MemorySegment quarterBytes = MemorySegment.ofArray(quarters);
  private final MemorySegment wordBytes = MemorySegment.ofArray(words);
  final MemorySegment leftHalfBytes = MemorySegment.ofArray(leftHalves);
  final MemorySegment rightHalfBytes = MemorySegment.ofArray(rightHalves);
  final MemorySegment leftPairBytes = MemorySegment.ofArray(leftPairs);
  final MemorySegment rightPairBytes = MemorySegment.ofArray(rightPairs);

  /** Reads {@code count} elements as floats, into {@link #total} or {@link #next}. */
  void load(DType type, MemorySegment from, long offset, float[] to, int count) {
    if (type == DType.F32) {
      SegmentCopy.copy(
          from, offset, to == total ? totalBytes : nextBytes, 0, (long) count * Float.BYTES);
      return;
    } else if (type.byteSize() == 1) {
      SegmentCopy.copy(from, offset, quarterBytes, 0, count);
      widenFp8(NarrowFormat.of(type), quarters, to, count);
      return;
    }
    SegmentCopy.copy(from, offset, halfBytes, 0, (long) count * Short.BYTES);
    if (type == DType.F16) {
      widenF16(halves, to, count);
    } else {
      widenBf16(halves, to, count);
    }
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
   * Whether results of F16 need {@link #fixNaNs}. The JIT vectorizes this search, but not that
   * repair.
   *
   * @param count a multiple of 4
   */
  boolean halvesHoldNaN(int count) {
    int bytes = count * Short.BYTES;
    SegmentCopy.copy(halfBytes, 0, wordBytes, 0, bytes);
    return carriesIntoSign(words, bytes / Long.BYTES);
  }

  void store(DType type, MemorySegment to, long offset, int count) {
    int size = type.byteSize();
    MemorySegment results = size == Float.BYTES ? totalBytes : size == 1 ? quarterBytes : halfBytes;
    SegmentCopy.copy(results, 0, to, offset, (long) count * size);
  }

  /** Only a magnitude above infinity's overflows when the largest fraction is added to it. */
  private static boolean carriesIntoSign(long[] words, int count) {
    long any = 0;
    for (int i = 0; i < count; i++) {
      any |= (words[i] & ~F16_SIGNS) + F16_FRACTIONS;
    }
    return (any & F16_SIGNS) != 0;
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
