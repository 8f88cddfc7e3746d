package dev.weft;

/**
 * The type of a buffer's elements, in the machine's byte order.
 *
 * <p>A heap segment can be reduced as the type of its array, signed or unsigned. A {@code short[]}
 * or {@code char[]} also holds F16 and BF16, a {@code float[]} COMPLEX64, and a {@code byte[]}
 * anything.
 */
public enum DType {
  /** One byte; any nonzero value is true, and results are 0 or 1. */
  BOOL(1),
  /** Signed 8-bit integer. */
  I8(1),
  /** Unsigned 8-bit integer. */
  U8(1),
  /** Signed 16-bit integer. */
  I16(2),
  /** Unsigned 16-bit integer. */
  U16(2),
  /** Signed 32-bit integer. */
  I32(4),
  /** Unsigned 32-bit integer. */
  U32(4),
  /** Signed 64-bit integer. */
  I64(8),
  /** Unsigned 64-bit integer. */
  U64(8),
  /** IEEE 754 binary16, accumulated in F32. */
  F16(2, true),
  /** The upper half of an F32, accumulated in F32. */
  BF16(2, true),
  /** IEEE 754 binary32. */
  F32(4, true),
  /** IEEE 754 binary64. */
  F64(8, true),
  /** Two F32 values: the real part, then the imaginary part. */
  COMPLEX64(8, true);

  private final int byteSize;
  private final boolean floating;

  DType(int byteSize) {
    this(byteSize, false);
  }

  DType(int byteSize, boolean floating) {
    this.byteSize = byteSize;
    this.floating = floating;
  }

  /** {@return the size of one element in bytes} */
  public int byteSize() {
    return byteSize;
  }

  /**
   * Tells whether elements of this type can be reduced with an operator.
   *
   * @param op the operator
   * @return false for AVG on integers and BOOL, and for all but SUM and AVG on COMPLEX64
   */
  public boolean supports(ReduceOp op) {
    if (this == COMPLEX64) {
      return op == ReduceOp.SUM || op == ReduceOp.AVG;
    }
    return op != ReduceOp.AVG || floating;
  }
}
