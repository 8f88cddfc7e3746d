package dev.weft;

import java.lang.foreign.MemorySegment;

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
  COMPLEX64(8, true),
  /**
   * OCP's 8-bit float with 4 exponent and 3 fraction bits, accumulated in F32. It reaches 448 and
   * has no infinities, so a result that is too large becomes NaN.
   */
  F8_E4M3(1, true),
  /**
   * OCP's 8-bit float with 5 exponent and 2 fraction bits, accumulated in F32. It reaches 57344,
   * and a result that is too large becomes infinite.
   */
  F8_E5M2(1, true);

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
   * @return false for AVG on integers and BOOL, for the bitwise operators on floating-point types,
   *     and for all but SUM and AVG on COMPLEX64
   */
  public boolean supports(ReduceOp op) {
    if (this == COMPLEX64) {
      return op == ReduceOp.SUM || op == ReduceOp.AVG;
    }
    boolean bitwise = op == ReduceOp.BAND || op == ReduceOp.BOR || op == ReduceOp.BXOR;
    return floating ? !bitwise : op != ReduceOp.AVG;
  }

  /**
   * Converts elements between any two of F8_E4M3, F8_E5M2, F16, BF16, F32 and F64. As in a
   * reduction, each is rounded once, to nearest even, and every NaN becomes the one NaN of its new
   * type. The call is local, needs no group, and makes no garbage.
   *
   * @param from the elements, in native memory or in an array that suits their type
   * @param fromType the type of those elements
   * @param to room for exactly as many elements, apart from {@code from}
   * @param toType the type to convert them to
   * @throws IllegalArgumentException if a type or a segment is unfit; nothing has been written
   */
  public static void convert(MemorySegment from, DType fromType, MemorySegment to, DType toType) {
    Implementation.convert(from, fromType, to, toType);
  }
}
