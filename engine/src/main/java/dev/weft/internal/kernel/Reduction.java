package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.type.TypeDescriptor;

/**
 * The type and operator that a kernel computes. Pairs that give the same bits, such as the sums of
 * I32 and of U32, share one kernel: see {@link #of}.
 */
record Reduction(DType type, ReduceOp op) {
  /** The simplest pair that gives the same bits as this one. */
  static Reduction of(DType type, ReduceOp op) {
    if (!type.supports(op)) {
      throw new IllegalArgumentException(op + " is not defined on " + type);
    }
    if (type == DType.BOOL) {
      boolean any = op == ReduceOp.SUM || op == ReduceOp.MAX || op == ReduceOp.BOR;
      return new Reduction(type, op == ReduceOp.BXOR ? op : any ? ReduceOp.MAX : ReduceOp.MIN);
    }
    if (op == ReduceOp.MIN || op == ReduceOp.MAX) {
      return new Reduction(type, op);
    }
    DType same =
        switch (type) {
          case U8 -> DType.I8;
          case U16 -> DType.I16;
          case U32 -> DType.I32;
          case U64 -> DType.I64;
          case COMPLEX64 -> DType.F32;
          default -> type;
        };
    return new Reduction(same, op);
  }

  boolean isFp8() {
    return isNarrow() && type.byteSize() == 1;
  }

  boolean isNarrow() {
    return TypeDescriptor.of(type).isNarrow();
  }

  boolean accumulatesInF32() {
    return TypeDescriptor.of(type).accumulator() == DType.F32;
  }

  boolean isFloating() {
    return TypeDescriptor.of(type).kind() == TypeDescriptor.Kind.FLOATING;
  }

  boolean compares() {
    return op == ReduceOp.MIN || op == ReduceOp.MAX;
  }

  boolean comparesUnsigned() {
    return compares() && TypeDescriptor.of(type).kind() == TypeDescriptor.Kind.UNSIGNED;
  }

  @Override
  public String toString() {
    return type.name().concat(" ").concat(op.name());
  }
}
