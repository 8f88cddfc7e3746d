package dev.weft.internal.kernel;

import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * Runs the folds that the loops cannot take as they are: those with a heap operand, and those with
 * only one input. It copies the operands piece by piece through native scratch, because a vector
 * loop that has once seen a heap segment runs many times slower for ever after.
 */
final class HeapOperandCopier {
  private static final int BYTES = 32 * 1024;
  private static final int LARGEST_PIECE = 4096;
  private static final int CACHE_LINE = 64;

  private final Operands pieceIn = new Operands();
  private final Operands pieceOut = new Operands();

  void fold(
      KernelDispatcher dispatcher,
      Operands in,
      Operands out,
      long bytes,
      int divisor,
      KernelScratch scratch) {
    // Slot 0 pads a lone input, slot 1 takes the result for heap outputs, and the rest take inputs.
    int slots = 2 + in.onHeap();
    int piece = Math.clamp((BYTES / slots) & -CACHE_LINE, CACHE_LINE, LARGEST_PIECE);
    MemorySegment stage = scratch.staging(Math.max(BYTES, (long) slots * piece));
    if (in.count() == 1 && divisor != 1) {
      fillWithNegativeZero(stage, piece, dispatcher.reduction.type().byteSize());
    }
    for (long at = 0; at < bytes; at += piece) {
      long length = Math.min(piece, bytes - at);
      try {
        stageInputs(in, at, length, stage, piece);
        if (in.count() == 1) {
          // Kernels take two inputs. x + -0.0 and max(x, x) are both x.
          boolean adds = divisor != 1;
          pieceIn.add(adds ? stage : pieceIn.segment(0), adds ? 0 : pieceIn.offset(0));
        }
        stageOutputs(out, at, stage, piece);
        dispatcher.fold(pieceIn, pieceOut, length, divisor, scratch);
      } finally {
        pieceIn.clear();
        pieceOut.clear();
      }
      for (int k = 0; k < out.count(); k++) {
        if (!NativeSegments.isNative(out.segment(k))) {
          SegmentCopy.copy(stage, piece, out.segment(k), out.offset(k) + at, length);
        }
      }
    }
  }

  private void stageInputs(Operands in, long at, long length, MemorySegment stage, int piece) {
    long slot = 2L * piece;
    for (int k = 0; k < in.count(); k++) {
      if (NativeSegments.isNative(in.segment(k))) {
        pieceIn.add(in.segment(k), in.offset(k) + at);
      } else {
        SegmentCopy.copy(in.segment(k), in.offset(k) + at, stage, slot, length);
        pieceIn.add(stage, slot);
        slot += piece;
      }
    }
  }

  private void stageOutputs(Operands out, long at, MemorySegment stage, int piece) {
    if (out.onHeap() > 0) {
      pieceOut.add(stage, piece);
    }
    for (int k = 0; k < out.count(); k++) {
      if (NativeSegments.isNative(out.segment(k))) {
        pieceOut.add(out.segment(k), out.offset(k) + at);
      }
    }
  }

  private static void fillWithNegativeZero(MemorySegment stage, int bytes, int elementSize) {
    long signs = 0;
    for (int bit = 8 * elementSize - 1; bit < Long.SIZE; bit += 8 * elementSize) {
      signs |= 1L << bit;
    }
    for (int i = 0; i < bytes; i += Long.BYTES) {
      stage.set(ValueLayout.JAVA_LONG, i, signs);
    }
  }
}
