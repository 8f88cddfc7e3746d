package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.kernel.Promotion.Wide;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The kernels of one reduction, and the choice among them. One instance serves the whole JVM.
 *
 * <p>Vector API code is a hundred times slower than plain code until it is fully compiled. So
 * callers run plain loops, and get the vector loops from the {@link Warmer} once those are fast.
 */
final class Reducer {
  private static final int OPS = ReduceOp.values().length;
  private static final @Nullable Reducer[] MADE = new Reducer[DType.values().length * OPS];

  /** Shorter inputs cannot fill a vector of any width. */
  private static final int SHORTEST_VECTOR = 16;

  /** Shorter inputs are not worth a copy to arrays. */
  private static final int SHORTEST_TILE = 128;

  /** From here on, starting on a vector boundary of the output repays the scalar steps to it. */
  private static final int SHORTEST_ALIGNED = 8 * 1024;

  final Reduction reduction;
  final Promotion twoInputs = new Promotion(this, false);
  final Promotion manyInputs = new Promotion(this, true);
  private final Kernel scalar;
  private @Nullable Kernel plain;
  private @Nullable Kernel vector;

  Reducer(Reduction reduction) {
    this.reduction = reduction;
    this.scalar = Template.instantiate(ScalarLoops.class, reduction);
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

  /** The vector loops, compiled or not. Needs {@link Kernels#vectorBits} above 0. */
  Kernel vector() {
    // No lock: this is slow, and a second copy would do no harm.
    Kernel made = vector;
    if (made == null) {
      Class<? extends Kernel> template =
          switch (reduction.type()) {
            case BF16 -> Bf16Loops.class;
            case F16 -> F16Loops.class;
            default -> VectorLoops.class;
          };
      made = Template.instantiate(template, reduction);
      vector = made;
    }
    return made;
  }

  /** The best kernel for long inputs that does without the Vector API. */
  Kernel plain() {
    Kernel made = plain;
    return made != null ? made : makePlain();
  }

  private synchronized Kernel makePlain() {
    if (plain == null) {
      plain =
          reduction.accumulatesInF32() ? Template.instantiate(ArrayLoops.class, reduction) : scalar;
    }
    return plain;
  }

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
    try {
      if (bytes < SHORTEST_VECTOR) {
        scalar.pair(a, aOffset, b, bOffset, out, outOffset, bytes, divisor, scratch);
      } else {
        longPair(a, aOffset, b, bOffset, out, outOffset, bytes, divisor, scratch);
      }
    } catch (Throwable e) {
      throw Loop.unchecked(e);
    }
  }

  private void longPair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor,
      Scratch scratch)
      throws Throwable {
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
    Wide vectors = twoInputs.granted();
    if (vectors == null) {
      plainFor(twoInputs, bytes)
          .pair(a, aOffset, b, bOffset, out, outOffset, bytes, divisor, scratch);
      return;
    }
    int head = head(out, outOffset, bytes, vectors.step());
    int end = head + ((bytes - head) & -vectors.step());
    if (head > 0) {
      scalar.pair(a, aOffset, b, bOffset, out, outOffset, head, divisor, scratch);
    }
    if (end > head) {
      vectors
          .kernel()
          .pair(
              a,
              aOffset + head,
              b,
              bOffset + head,
              out,
              outOffset + head,
              end - head,
              divisor,
              scratch);
    }
    if (end < bytes) {
      scalar.pair(
          a, aOffset + end, b, bOffset + end, out, outOffset + end, bytes - end, divisor, scratch);
    }
  }

  void fold(Operands in, Operands out, long bytes, int divisor, Scratch scratch) {
    if (bytes >= SHORTEST_VECTOR) {
      in.unconfine(bytes, false);
      out.unconfine(bytes, true);
    }
    Promotion promotion = in.count() == 2 ? twoInputs : manyInputs;
    for (long at = 0; at < bytes; ) {
      int length = (int) Math.min(Kernel.BLOCK, bytes - at);
      Wide vectors = promotion.granted();
      Kernel kernel = scalar;
      if (vectors == null) {
        kernel = plainFor(promotion, length);
      } else if (length >= vectors.step()) {
        int head = head(out.segment(0), out.offset(0) + at, length, vectors.step());
        kernel = head > 0 ? scalar : vectors.kernel();
        length = head > 0 ? head : length & -vectors.step();
      }
      try {
        kernel.fold(in, out, at, length, divisor, scratch);
      } catch (Throwable e) {
        throw Loop.unchecked(e);
      }
      at += length;
    }
  }

  /** How many bytes to fold one by one, so that no vector store straddles two cache lines. */
  private int head(MemorySegment out, long offset, int bytes, int step) {
    if (bytes < SHORTEST_ALIGNED) {
      return 0;
    }
    int head = (int) -(Segments.offHeap(out).address() + offset) & (step - 1);
    return (head & (reduction.type().byteSize() - 1)) == 0 ? head : 0;
  }

  private Kernel plainFor(Promotion promotion, int bytes) {
    if (bytes >= SHORTEST_VECTOR) {
      promotion.earn(bytes);
    }
    return bytes < SHORTEST_TILE ? scalar : plain();
  }
}
