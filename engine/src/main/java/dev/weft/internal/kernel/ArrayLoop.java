package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * The template for the types that accumulate in F32, without the Vector API. It copies the elements
 * to the arrays of {@link Tiles} and folds them there. It serves long inputs until the vector loops
 * are compiled, and for good where there are none.
 *
 * <p>The running totals of a narrow type stay in {@link Tiles#total} from one call to the next.
 */
final class ArrayLoop {
  private static final KernelSpecializer.Argument ARGUMENT =
      KernelSpecializer.argument(MethodHandles.lookup());
  private static final DType TYPE = ARGUMENT.reduction().type();
  private static final ReduceOp OP = ARGUMENT.reduction().op();
  private static final int SIZE = TYPE.byteSize();
  private static final boolean NARROW = ARGUMENT.reduction().isNarrow();
  private static final boolean FINISHES = !ARGUMENT.variant().writesTotals();
  private static final boolean HAS_TOTALS = NARROW && ARGUMENT.variant().readsTotals();
  private static final boolean KEEPS_TOTALS = NARROW && !FINISHES;
  private static final boolean DIVIDES = FINISHES && OP == ReduceOp.AVG;
  private static final boolean F16_PAIR =
      TYPE == DType.F16 && ARGUMENT.variant() == LoopVariant.TWIN;

  private static final boolean BF16_PAIR =
      TYPE == DType.BF16 && ARGUMENT.variant() == LoopVariant.TWIN;

  /** Spares the interpreter a call for each element. */
  private static final boolean ADDS = OP == ReduceOp.SUM || OP == ReduceOp.AVG;

  /** The JIT compiles a method after so many calls, and this loop is very slow until then. */
  private static final int PAIRS_PER_CALL = 128;

  private static final int UPPER = 0xffff0000;
  private static final int NAN = 0x7fc00000;

  private ArrayLoop() {}

  static void run(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      MemorySegment twin,
      long twinOffset,
      int bytes,
      int divisor,
      KernelScratch scratch) {
    Tiles tiles = scratch.tiles();
    for (int done = 0; done < bytes; done += Tiles.LENGTH * SIZE) {
      int count = Math.min(Tiles.LENGTH, (bytes - done) / SIZE);
      long length = (long) count * SIZE;
      if (BF16_PAIR) {
        SegmentCopy.copy(a, aOffset + done, tiles.leftPairBytes, 0, length);
        SegmentCopy.copy(b, bOffset + done, tiles.rightPairBytes, 0, length);
        for (int at = 0; at < count / 2; at += PAIRS_PER_CALL) {
          int end = Math.min(count / 2, at + PAIRS_PER_CALL);
          combineBf16(tiles.leftPairs, tiles.rightPairs, at, end, divisor);
        }
      } else if (F16_PAIR) {
        SegmentCopy.copy(a, aOffset + done, tiles.leftHalfBytes, 0, length);
        SegmentCopy.copy(b, bOffset + done, tiles.rightHalfBytes, 0, length);
        combineF16(tiles.leftHalves, tiles.rightHalves, tiles.halves, count, divisor);
      } else {
        if (!HAS_TOTALS) {
          tiles.load(TYPE, a, aOffset + done, tiles.total, count);
        }
        tiles.load(TYPE, b, bOffset + done, tiles.next, count);
        float greatest = accumulate(tiles.total, tiles.next, count, divisor);
        if (KEEPS_TOTALS) {
          return;
        } else if (NARROW) {
          tiles.round(TYPE, count);
        } else if (Float.isNaN(greatest)) {
          tiles.fixNaNs(TYPE, count);
        }
      }
      if (TYPE == DType.F16 && tiles.halvesHoldNaN(count)) {
        tiles.fixNaNs(TYPE, count);
      }
      store(tiles, out, outOffset + done, count);
      if (twin != out || twinOffset != outOffset) {
        store(tiles, twin, twinOffset + done, count);
      }
    }
  }

  private static void store(Tiles tiles, MemorySegment to, long offset, int count) {
    if (BF16_PAIR) {
      SegmentCopy.copy(tiles.leftPairBytes, 0, to, offset, (long) count * SIZE);
    } else {
      tiles.store(TYPE, to, offset, count);
    }
  }

  /** For F32, returns NaN if a result is one: of all tests, the JIT vectorizes only a maximum. */
  private static float accumulate(float[] total, float[] next, int count, float divisor) {
    float greatest = 1;
    for (int i = 0; i < count; i++) {
      float value = ADDS ? total[i] + next[i] : Floats.apply(OP, total[i], next[i]);
      if (DIVIDES) {
        value /= divisor;
      }
      total[i] = value;
      if (!NARROW) {
        greatest = Math.max(greatest, value);
      }
    }
    return greatest;
  }

  /** Widens, folds and rounds as {@link Bf16Loop} does. One loop is compiled sooner than three. */
  @SuppressWarnings("IdentityBinaryExpression") // A call of isNaN would slow the interpreter.
  private static void combineBf16(int[] x, int[] y, int from, int to, float divisor) {
    for (int i = from; i < to; i++) {
      float lowX = Float.intBitsToFloat(x[i] << 16);
      float lowY = Float.intBitsToFloat(y[i] << 16);
      float highX = Float.intBitsToFloat(x[i] & UPPER);
      float highY = Float.intBitsToFloat(y[i] & UPPER);
      float lower = ADDS ? lowX + lowY : Floats.apply(OP, lowX, lowY);
      float upper = ADDS ? highX + highY : Floats.apply(OP, highX, highY);
      if (DIVIDES) {
        lower /= divisor;
        upper /= divisor;
      }
      int low = lower == lower ? Float.floatToRawIntBits(lower) : NAN;
      int high = upper == upper ? Float.floatToRawIntBits(upper) : NAN;
      low += 0x7fff + ((low >>> 16) & 1);
      high += 0x7fff + ((high >>> 16) & 1);
      x[i] = (low >>> 16) | (high & UPPER);
    }
  }

  /** In place, this loop would take three times as long. */
  private static void combineF16(short[] x, short[] y, short[] result, int count, float divisor) {
    for (int i = 0; i < count; i++) {
      float value = Floats.apply(OP, Float.float16ToFloat(x[i]), Float.float16ToFloat(y[i]));
      result[i] = Float.floatToFloat16(DIVIDES ? value / divisor : value);
    }
  }
}
