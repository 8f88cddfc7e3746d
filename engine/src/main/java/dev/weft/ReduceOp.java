package dev.weft;

/** How a reduction combines elements. {@link DType#supports} tells which pairs exist. */
public enum ReduceOp {
  /** The sum. Integers wrap; on BOOL it is <em>or</em>. */
  SUM,
  /** The product. Integers wrap; on BOOL it is <em>and</em>. */
  PROD,
  /** The least value. NaN wins, and -0.0 is below +0.0; on BOOL it is <em>and</em>. */
  MIN,
  /** The greatest value. NaN wins, and +0.0 is above -0.0; on BOOL it is <em>or</em>. */
  MAX,
  /** The sum, divided by the number of ranks before it is rounded to the element type. */
  AVG,
  /** The bitwise <em>and</em> of integers; on BOOL, whether all values are true. */
  BAND,
  /** The bitwise <em>or</em> of integers; on BOOL, whether any value is true. */
  BOR,
  /** The bitwise <em>exclusive or</em> of integers; on BOOL, whether an odd number are true. */
  BXOR
}
