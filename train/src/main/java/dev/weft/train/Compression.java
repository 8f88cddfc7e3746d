package dev.weft.train;

/**
 * The type in which gradients travel between ranks. They are still computed and added in F32.
 *
 * <p>Values are scaled to the type's range block by block, so they neither overflow nor need a loss
 * scale. What rounding takes from a gradient is added to the next step's (<em>error feedback</em>),
 * which costs one more F32 for each element. An infinite gradient arrives as NaN.
 */
public enum Compression {
  /** F32, unchanged. */
  NONE,
  /** Half the bytes, with 8 significant bits. */
  BF16,
  /** Half the bytes, with 11 significant bits. */
  F16,
  /** A quarter of the bytes, with the 4 significant bits of E4M3. */
  FP8
}
