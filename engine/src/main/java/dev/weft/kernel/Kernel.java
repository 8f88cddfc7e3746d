package dev.weft.kernel;

import java.lang.foreign.MemorySegment;

/**
 * The loops of one reduction. They are stateless and take native operands only; vector loops take
 * only those that {@link Segments#unowned} accepts.
 *
 * <p>A call covers at most {@link #BLOCK} bytes, which lets the loops count with an {@code int}.
 * Every input is read at a position before any output is written there.
 */
abstract class Kernel {
  /**
   * Its halves lie half a page out of step, so that they do not contend for the same cache sets.
   */
  static final int BLOCK = 252 * 1024;

  /** Folds two inputs into one output. */
  abstract void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      int bytes,
      int divisor,
      Scratch scratch)
      throws Throwable;

  /** Folds two or more inputs into every output, starting {@code at} bytes into each. */
  abstract void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch)
      throws Throwable;
}
