package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;

/** What a kernel computes. Pairs that give the same bits share one value: see {@link #of}. */
record Reduction(DType type, ReduceOp op) {
  /** The simplest pair that gives the same bits as this one. */
  static Reduction of(DType type, ReduceOp op) {
    if (!type.supports(op)) {
      throw new IllegalArgumentException(op + " is not defined on " + type);
    }
    if (type == DType.BOOL) {
      boolean any = op == ReduceOp.SUM || op == ReduceOp.MAX;
      return new Reduction(type, any ? ReduceOp.MAX : ReduceOp.MIN);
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

  boolean isHalf() {
    return type == DType.BF16 || type == DType.F16;
  }

  boolean accumulatesInF32() {
    return type == DType.F32 || isHalf();
  }

  boolean isFloating() {
    return accumulatesInF32() || type == DType.F64;
  }

  /** Whether values are ordered as unsigned numbers. */
  boolean isUnsigned() {
    return switch (type) {
      case BOOL, U8, U16, U32, U64 -> true;
      default -> false;
    };
  }

  @Override
  public String toString() {
    return type.name().concat(" ").concat(op.name());
  }
}
