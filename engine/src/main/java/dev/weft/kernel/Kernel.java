package dev.weft.kernel;

import java.lang.foreign.MemorySegment;

/**
 * The loops of one reduction. They are stateless and take native operands only.
 *
 * <p>A call covers at most {@link #BLOCK} bytes, which lets the loops count with an {@code int}.
 * Every input is read at a position before any output is written there.
 */
abstract class Kernel {
  static final int BLOCK = 64 * 1024;

  /**
   * The class of native segments, and the superclass of mapped ones. A cast through this constant
   * binds the calls on a segment statically, whatever other code did to the JDK's type profiles.
   */
  static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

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
      Scratch scratch);

  /** Folds two or more inputs into every output, starting {@code at} bytes into each. */
  abstract void fold(Operands in, Operands out, long at, int bytes, int divisor, Scratch scratch);
}
