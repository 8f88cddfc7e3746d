package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the folds of one reduction into calls of its loops. One instance serves the whole JVM.
 *
 * <p>Vector API code is a hundred times slower than plain code until it is fully compiled. So
 * callers run plain loops, and get the vector loops from the {@link Warmer} once those are fast.
 */
final class Reducer {
  /** The most that one call of a loop covers, which bounds how long a safepoint waits for it. */
  static final int BLOCK = 1 << 20;

  private static final int OPS = ReduceOp.values().length;
  private static final @Nullable Reducer[] MADE = new Reducer[DType.values().length * OPS];

  /** From here on, starting on a vector boundary of the output repays the scalar steps to it. */
  private static final int SHORTEST_ALIGNED = 8 * 1024;

  final Reduction reduction;
  final Promotion twoInputs;
  final Promotion manyInputs;
  final Kernel scalar;

  /** With more operands than one loop takes, a fold goes by tiles that stay in cache. */
  private final int tile;

  private final int partialElement;

  Reducer(Reduction reduction) {
    this.reduction = reduction;
    scalar = Kernel.scalar(reduction);
    Kernel plain = reduction.accumulatesInF32() ? Kernel.arrays(reduction) : scalar;
    twoInputs = new Promotion(this, plain, List.of(Shape.PAIR, Shape.TWIN));
    manyInputs = new Promotion(this, plain, List.of(Shape.FIRST, Shape.NEXT, Shape.LAST));
    tile = reduction.isHalf() ? Tiles.LENGTH * Short.BYTES : Scratch.TOTALS_BYTES;
    partialElement = reduction.type().byteSize() - 1;
  }

  static Reducer of(DType type, ReduceOp op) {
    Reducer known = MADE[type.ordinal() * OPS + op.ordinal()];
    return known != null ? known : make(type, op);
  }

  private static synchronized Reducer make(DType type, ReduceOp op) {
    int index = type.ordinal() * OPS + op.ordinal();
    Reducer made = MADE[index];
    if (made == null) {
      Reduction same = Reduction.of(type, op);
      made =
          same.type() == type && same.op() == op ? new Reducer(same) : of(same.type(), same.op());
      MADE[index] = made;
    }
    return made;
  }

  /** A reducer of its own that runs the given kernel, compiled or not. */
  Reducer keptTo(Kernel kernel) {
    Reducer kept = new Reducer(reduction);
    kept.twoInputs.grant(kernel);
    kept.manyInputs.grant(kernel);
    return kept;
  }

  /** Folds two native inputs of at most a block, and not empty, into one native output. */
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
    if (Segments.isConfined(a)) {
      aOffset = Segments.address(a, aOffset, bytes, false);
      a = Segments.EVERYTHING;
    }
    if (Segments.isConfined(b)) {
      bOffset = Segments.address(b, bOffset, bytes, false);
      b = Segments.EVERYTHING;
    }
    if (Segments.isConfined(out)) {
      outOffset = Segments.address(out, outOffset, bytes, true);
      out = Segments.EVERYTHING;
    }
    Kernel best = twoInputs.kernel();
    int step = best.step;
    for (int at = 0; at < bytes; ) {
      long to = outOffset + at;
      int length = stretch(out, to, bytes - at, step);
      Loop loop = (length < step ? scalar : best).loop(Shape.PAIR);
      loop.run(a, aOffset + at, b, bOffset + at, out, to, out, to, length, divisor, scratch);
      at += length;
    }
    twoInputs.earn(bytes);
  }

  /** Folds two or more native inputs into every output. */
  void fold(Operands in, Operands out, long bytes, int divisor, Scratch scratch) {
    if (bytes == 0) {
      return;
    }
    in.unconfine(bytes, false);
    out.unconfine(bytes, true);
    boolean many = in.count() > 2;
    Promotion promotion = many ? manyInputs : twoInputs;
    int longest = many || out.count() > 2 ? tile : BLOCK;
    Shape last = many ? Shape.LAST : out.count() > 1 ? Shape.TWIN : Shape.PAIR;
    for (long at = 0; at < bytes; ) {
      Kernel best = promotion.kernel();
      int step = best.step;
      int length =
          stretch(out.segment(0), out.offset(0) + at, (int) Math.min(longest, bytes - at), step);
      foldStretch(length < step ? scalar : best, last, in, out, at, length, divisor, scratch);
      at += length;
    }
    promotion.earn(bytes);
  }

  private static void foldStretch(
      Kernel kernel,
      Shape last,
      Operands in,
      Operands out,
      long at,
      int bytes,
      int divisor,
      Scratch scratch) {
    MemorySegment a = in.segment(0);
    long aOffset = in.offset(0) + at;
    int k = 1;
    for (; k < in.count() - 1; k++) {
      MemorySegment totals = scratch.totals();
      Loop loop = kernel.loop(k == 1 ? Shape.FIRST : Shape.NEXT);
      loop.run(
          a, aOffset, in.segment(k), in.offset(k) + at, totals, 0, totals, 0, bytes, 1, scratch);
      a = totals;
      aOffset = 0;
    }
    int twin = Math.min(1, out.count() - 1);
    kernel
        .loop(last)
        .run(
            a,
            aOffset,
            in.segment(k),
            in.offset(k) + at,
            out.segment(0),
            out.offset(0) + at,
            out.segment(twin),
            out.offset(twin) + at,
            bytes,
            divisor,
            scratch);
    out.replicate(2, at, bytes);
  }

  /**
   * How much to fold next: whole steps, or else less than a step. That is the end of the range, or
   * what lies before a boundary from which no vector store straddles two cache lines.
   */
  private int stretch(MemorySegment out, long offset, int remaining, int step) {
    if (remaining >= SHORTEST_ALIGNED) {
      int head = (int) -(Segments.offHeap(out).address() + offset) & (step - 1);
      if (head > 0 && (head & partialElement) == 0) {
        return head;
      }
    }
    return remaining < step ? remaining : remaining & -step;
  }
}
