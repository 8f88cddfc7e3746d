package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandles;

/**
 * Template: F32, BF16 and F16 through {@link Tiles}, without the Vector API. It carries long inputs
 * until the vector loops are compiled, and for good where there are none.
 */
final class ArrayLoops extends Kernel {
  private static final Reduction REDUCTION = Template.argument(MethodHandles.lookup());
  private static final DType TYPE = REDUCTION.type();
  private static final ReduceOp OP = REDUCTION.op();
  private static final int TILE_BYTES = Tiles.LENGTH * TYPE.byteSize();

  @Override
  void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor,
      Scratch scratch) {
    Tiles tiles = scratch.tiles();
    for (int done = 0; done < bytes; done += TILE_BYTES) {
      int count = Math.min(TILE_BYTES, bytes - done) / TYPE.byteSize();
      tiles.load(TYPE, a, aOffset + done, tiles.total, count);
      tiles.load(TYPE, b, bOffset + done, tiles.next, count);
      accumulate(tiles.total, tiles.next, count);
      finish(tiles, count, divisor);
      tiles.store(TYPE, out, outOffset + done, count);
    }
  }

  @Override
  void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch) {
    Tiles tiles = scratch.tiles();
    for (long from = at, end = at + bytes; from < end; from += TILE_BYTES) {
      int count = (int) Math.min(TILE_BYTES, end - from) / TYPE.byteSize();
      tiles.load(TYPE, in.segment(0), in.offset(0) + from, tiles.total, count);
      for (int k = 1; k < in.count(); k++) {
        tiles.load(TYPE, in.segment(k), in.offset(k) + from, tiles.next, count);
        accumulate(tiles.total, tiles.next, count);
      }
      finish(tiles, count, divisor);
      for (int k = 0; k < out.count(); k++) {
        tiles.store(TYPE, out.segment(k), out.offset(k) + from, count);
      }
    }
  }

  private static void accumulate(float[] total, float[] next, int count) {
    for (int i = 0; i < count; i++) {
      total[i] = Floats.apply(OP, total[i], next[i]);
    }
  }

  private static void finish(Tiles tiles, int count, int divisor) {
    if (OP == ReduceOp.AVG) {
      tiles.divide(count, divisor);
    }
    tiles.round(TYPE, count);
  }
}
