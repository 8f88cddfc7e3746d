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
 * partial result in F32. Piece by piece, it widens the narrow inputs into scratch that stays in
 * cache, folds in F32, and rounds the result if the output is narrow.
 */
final class MixedWidthReducer {
  private static final int SCRATCH_ELEMENTS = 8 * 1024;
  private static final int SHORTEST_PIECE = 256;

  private final Operands inputs = new Operands();
  private final List<DType> types = new ArrayList<>();
  private final Converter converter = new Converter();
  private final KernelScratch scratch;
  private final Reducer floats;

  /** The reducer is for this object alone. */
  MixedWidthReducer(KernelScratch scratch, Reducer floats) {
    this.scratch = scratch;
    this.floats = floats;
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
      if (inputs.count() == 1 && types.getFirst() != type && (op != ReduceOp.AVG || divisor == 1)) {
        converter.convert(
            types.getFirst(), inputs.segment(0), inputs.offset(0), type, out, offset, count);
      } else {
        floats.select(DType.F32, op, divisor);
        foldPieces(type, out, offset, count);
      }
    } finally {
      inputs.clear();
      types.clear();
    }
  }

  /** Input k is widened into slot k + 1 of the scratch, and slot 0 takes a result to be rounded. */
  private void foldPieces(DType type, MemorySegment out, long offset, long count) {
    int slots = inputs.count() + 1;
    int piece =
        Math.clamp((SCRATCH_ELEMENTS / slots) & -SHORTEST_PIECE, SHORTEST_PIECE, Tiles.LENGTH);
    long slotBytes = (long) piece * Float.BYTES;
    MemorySegment stage = scratch.staging(slots * slotBytes);
    for (long done = 0; done < count; done += piece) {
      long length = Math.min(piece, count - done);
      // Nothing is queued before all conversions are done, since one may throw.
      for (int k = 0; k < inputs.count(); k++) {
        if (types.get(k) != DType.F32) {
          converter.convert(
              types.get(k),
              inputs.segment(k),
              start(k, done),
              DType.F32,
              stage,
              (k + 1) * slotBytes,
              length);
        }
      }
      for (int k = 0; k < inputs.count(); k++) {
        boolean widened = types.get(k) != DType.F32;
        floats.input(
            widened ? stage : inputs.segment(k), widened ? (k + 1) * slotBytes : start(k, done));
      }
      long at = offset + done * type.byteSize();
      boolean rounds = type != DType.F32;
      floats.output(rounds ? stage : out, rounds ? 0 : at);
      floats.run(length * Float.BYTES);
      if (rounds) {
        converter.convert(DType.F32, stage, 0, type, out, at, length);
      }
    }
  }

  private long start(int input, long element) {
    return inputs.offset(input) + element * types.get(input).byteSize();
  }

  private static void check(DType type, MemorySegment segment, long offset, long count) {
    if (TypeDescriptor.of(type).accumulator() != DType.F32) {
      throw new IllegalArgumentException(type + " does not accumulate in F32");
    }
    Objects.checkFromIndexSize(
        offset, Math.multiplyExact(count, type.byteSize()), segment.byteSize());
  }
}
