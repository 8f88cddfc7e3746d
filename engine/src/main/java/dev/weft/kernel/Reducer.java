package dev.weft.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;

/** The kernels of one reduction, and the choice among them. One instance serves the whole JVM. */
final class Reducer {
  private static final int OPS = ReduceOp.values().length;
  private static final Reducer[] MADE = new Reducer[DType.values().length * OPS];

  final Reduction reduction;
  private final Kernel scalar;

  private Reducer(Reduction reduction) {
    this.reduction = reduction;
    this.scalar = Template.instantiate(ScalarLoops.class, reduction);
  }

  static Reducer of(DType type, ReduceOp op) {
    Reducer known = MADE[type.ordinal() * OPS + op.ordinal()];
    return known != null ? known : make(type, op);
  }

  private static synchronized Reducer make(DType type, ReduceOp op) {
    int index = type.ordinal() * OPS + op.ordinal();
    if (MADE[index] == null) {
      Reduction same = Reduction.of(type, op);
      MADE[index] =
          same.type() == type && same.op() == op ? new Reducer(same) : of(same.type(), same.op());
    }
    return MADE[index];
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
    scalar.pair(a, aOffset, b, bOffset, out, outOffset, bytes, divisor, scratch);
  }

  void fold(Operands in, Operands out, long bytes, int divisor, Scratch scratch) {
    for (long at = 0; at < bytes; at += Kernel.BLOCK) {
      scalar.fold(in, out, at, (int) Math.min(Kernel.BLOCK, bytes - at), divisor, scratch);
    }
  }
}
