package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Implements {@link Reducer#runMixed}, in which each operand is either of a narrow type or a
 * partial result in F32. It works through {@link Tiles}, with plain loops over arrays.
 */
final class MixedWidthReducer {
  private final Operands inputs = new Operands();
  private final List<DType> types = new ArrayList<>();
  private final KernelScratch scratch;

  MixedWidthReducer(KernelScratch scratch) {
    this.scratch = scratch;
  }

  /** Queues the next input of {@link #run}. */
  void input(DType type, MemorySegment segment, long offset) {
    types.add(type);
    inputs.add(segment, offset);
  }

  void run(ReduceOp op, int divisor, DType type, MemorySegment out, long offset, long count) {
    try {
      if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
        throw new IllegalArgumentException(op + " has no partial results in F32");
      }
      for (int k = 0; k < inputs.count(); k++) {
        check(types.get(k), inputs.segment(k), inputs.offset(k), count);
      }
      check(type, out, offset, count);
      foldTiles(op, op == ReduceOp.AVG ? divisor : 1, type, out, offset, count);
    } finally {
      inputs.clear();
      types.clear();
    }
  }

  private void foldTiles(
      ReduceOp op, int divisor, DType type, MemorySegment out, long offset, long count) {
    Tiles tiles = scratch.tiles();
    boolean changed = scratch.mode.enterDefault();
    try {
      for (long done = 0; done < count; done += Tiles.LENGTH) {
        int length = (int) Math.min(Tiles.LENGTH, count - done);
        accumulate(tiles, op, done, length);
        if (divisor != 1) {
          divide(tiles.total, divisor, length);
        }
        if (type != DType.F32) {
          tiles.round(type, length);
          tiles.fixNaNs(type, length);
        }
        tiles.store(type, out, offset + done * type.byteSize(), length);
      }
    } finally {
      if (changed) {
        scratch.mode.restore();
      }
    }
  }

  private void accumulate(Tiles tiles, ReduceOp op, long first, int length) {
    load(tiles, 0, first, tiles.total, length);
    for (int k = 1; k < inputs.count(); k++) {
      load(tiles, k, first, tiles.next, length);
      if (op == ReduceOp.PROD) {
        multiply(tiles.total, tiles.next, length);
      } else {
        add(tiles.total, tiles.next, length);
      }
    }
  }

  private void load(Tiles tiles, int input, long first, float[] to, int length) {
    DType type = types.get(input);
    tiles.load(
        type, inputs.segment(input), inputs.offset(input) + first * type.byteSize(), to, length);
  }

  private static void add(float[] total, float[] next, int length) {
    for (int i = 0; i < length; i++) {
      total[i] += next[i];
    }
  }

  private static void multiply(float[] total, float[] next, int length) {
    for (int i = 0; i < length; i++) {
      total[i] *= next[i];
    }
  }

  private static void divide(float[] total, float divisor, int length) {
    for (int i = 0; i < length; i++) {
      total[i] /= divisor;
    }
  }

  private static void check(DType type, MemorySegment segment, long offset, long count) {
    if (TypeDescriptor.of(type).accumulator() != DType.F32) {
      throw new IllegalArgumentException(type + " does not accumulate in F32");
    }
    Objects.checkFromIndexSize(
        offset, Math.multiplyExact(count, type.byteSize()), segment.byteSize());
  }
}
