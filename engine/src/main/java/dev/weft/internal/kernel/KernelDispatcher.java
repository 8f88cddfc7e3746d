package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Cuts the folds of one reduction into calls of its loops: whole vectors go to the best kernel, and
 * what is left over to the scalar one. One instance for each reduction serves the whole JVM.
 *
 * <p>Vector API code is a hundred times slower than plain code until it is fully compiled. So which
 * kernel is best changes over time, and a {@link KernelTier} keeps track of that.
 */
final class KernelDispatcher {
  /** The most that one call of a loop covers, which bounds how long a safepoint waits for it. */
  static final int BLOCK = 1 << 20;

  private static final int OPS = ReduceOp.values().length;
  private static final @Nullable KernelDispatcher[] MADE =
      new KernelDispatcher[DType.values().length * OPS];

  /** From here on, starting on a vector boundary of the output repays the scalar steps to it. */
  private static final int SHORTEST_ALIGNED = 8 * 1024;

  final Reduction reduction;
  final KernelTier twoInputs;
  final KernelTier manyInputs;
  final Kernel scalar;

  /** The tiers of a {@link Converter}, which uses those of each narrow type's sum. */
  final KernelTier widening;

  final KernelTier rounding;

  /** With more operands than one loop takes, a fold goes by tiles that stay in cache. */
  private final int tile;

  private final int elementMask;

  KernelDispatcher(Reduction reduction) {
    this.reduction = reduction;
    scalar = Kernel.scalar(reduction);
    Kernel plain = reduction.accumulatesInF32() ? Kernel.arrays(reduction) : scalar;
    twoInputs = new KernelTier(this, plain, List.of(LoopVariant.PAIR, LoopVariant.TWIN));
    manyInputs =
        new KernelTier(this, plain, List.of(LoopVariant.FIRST, LoopVariant.NEXT, LoopVariant.LAST));
    widening = new KernelTier(this, plain, List.of(LoopVariant.WIDEN));
    rounding = new KernelTier(this, plain, List.of(LoopVariant.ROUND));
    tile =
        reduction.isNarrow()
            ? Tiles.LENGTH * reduction.type().byteSize()
            : KernelScratch.TOTALS_BYTES;
    elementMask = reduction.type().byteSize() - 1;
  }

  static KernelDispatcher of(DType type, ReduceOp op) {
    KernelDispatcher known = MADE[type.ordinal() * OPS + op.ordinal()];
    return known != null ? known : make(type, op);
  }

  private static synchronized KernelDispatcher make(DType type, ReduceOp op) {
    int index = type.ordinal() * OPS + op.ordinal();
    KernelDispatcher made = MADE[index];
    if (made == null) {
      Reduction same = Reduction.of(type, op);
      made =
          same.type() == type && same.op() == op
              ? new KernelDispatcher(same)
              : of(same.type(), same.op());
      MADE[index] = made;
    }
    return made;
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
      KernelScratch scratch) {
    if (NativeSegments.isConfined(a)) {
      aOffset = NativeSegments.address(a, aOffset, bytes, false);
      a = NativeSegments.EVERYTHING;
    }
    if (NativeSegments.isConfined(b)) {
      bOffset = NativeSegments.address(b, bOffset, bytes, false);
      b = NativeSegments.EVERYTHING;
    }
    if (NativeSegments.isConfined(out)) {
      outOffset = NativeSegments.address(out, outOffset, bytes, true);
      out = NativeSegments.EVERYTHING;
    }
    Kernel best = twoInputs.kernel();
    int step = best.step;
    for (int at = 0; at < bytes; ) {
      long to = outOffset + at;
      int length = nextLength(out, to, bytes - at, step);
      CompiledLoop loop = (length < step ? scalar : best).loop(LoopVariant.PAIR);
      loop.run(a, aOffset + at, b, bOffset + at, out, to, out, to, length, divisor, scratch);
      at += length;
    }
    twoInputs.countWork(bytes);
  }

  /** Folds two or more native inputs into every output. */
  void fold(Operands in, Operands out, long bytes, int divisor, KernelScratch scratch) {
    if (bytes == 0) {
      return;
    }
    in.unconfine(bytes, false);
    out.unconfine(bytes, true);
    boolean many = in.count() > 2;
    KernelTier tier = many ? manyInputs : twoInputs;
    int longest = many || out.count() > 2 ? tile : BLOCK;
    LoopVariant last =
        many ? LoopVariant.LAST : out.count() > 1 ? LoopVariant.TWIN : LoopVariant.PAIR;
    for (long at = 0; at < bytes; ) {
      Kernel best = tier.kernel();
      int step = best.step;
      int length =
          nextLength(out.segment(0), out.offset(0) + at, (int) Math.min(longest, bytes - at), step);
      foldRange(length < step ? scalar : best, last, in, out, at, length, divisor, scratch);
      at += length;
    }
    tier.countWork(bytes);
  }

  private static void foldRange(
      Kernel kernel,
      LoopVariant last,
      Operands in,
      Operands out,
      long at,
      int bytes,
      int divisor,
      KernelScratch scratch) {
    MemorySegment a = in.segment(0);
    long aOffset = in.offset(0) + at;
    int k = 1;
    for (; k < in.count() - 1; k++) {
      MemorySegment totals = scratch.totals();
      CompiledLoop loop = kernel.loop(k == 1 ? LoopVariant.FIRST : LoopVariant.NEXT);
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
  private int nextLength(MemorySegment out, long offset, int remaining, int step) {
    if (remaining >= SHORTEST_ALIGNED) {
      int head = (int) -(NativeSegments.offHeap(out).address() + offset) & (step - 1);
      if (head > 0 && (head & elementMask) == 0) {
        return head;
      }
    }
    return remaining < step ? remaining : remaining & -step;
  }
}
