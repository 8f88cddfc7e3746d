package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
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
      if (F16_PAIR) {
        Tiles.copy(a, aOffset + done, tiles.leftHalves, count);
        Tiles.copy(b, bOffset + done, tiles.rightHalves, count);
        combineF16(tiles.leftHalves, tiles.rightHalves, tiles.halves, count, divisor);
      } else {
        if (!HAS_TOTALS) {
          tiles.load(TYPE, a, aOffset + done, tiles.total, count);
        }
        tiles.load(TYPE, b, bOffset + done, tiles.next, count);
        accumulate(tiles.total, tiles.next, count, divisor);
        if (KEEPS_TOTALS) {
          return;
        }
        tiles.round(TYPE, count);
      }
      tiles.store(TYPE, out, outOffset + done, count);
      if (tiles.holdsNaN(TYPE, out, outOffset + done, count * SIZE)) {
        tiles.fixNaNs(TYPE, count);
        tiles.store(TYPE, out, outOffset + done, count);
      }
      if (twin != out || twinOffset != outOffset) {
        tiles.store(TYPE, twin, twinOffset + done, count);
      }
    }
  }

  private static void accumulate(float[] total, float[] next, int count, float divisor) {
    for (int i = 0; i < count; i++) {
      float value = Floats.apply(OP, total[i], next[i]);
      total[i] = DIVIDES ? value / divisor : value;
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
