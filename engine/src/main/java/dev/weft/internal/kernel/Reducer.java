package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * The arithmetic that the algorithms are given. Its one operation is the <em>fold</em>, which
 * combines buffers element by element: the first input with the second, that result with the third,
 * and so on.
 *
 * <p>Operands may be native or on the heap, and at any offset. An output may be exactly an input of
 * its own type; any other overlap gives undefined results. An instance is reusable, makes no
 * garbage, and serves one thread at a time. A closed arena or a read-only output throws as {@link
 * MemorySegment} does. Results do not depend on the thread's floating-point mode.
 */
public interface Reducer extends AutoCloseable {
  /**
   * Chooses what {@link #run} and {@link #pair} compute.
   *
   * @param divisor what AVG divides the sum by before rounding it; ignored by other operators
   */
  void select(DType type, ReduceOp op, int divisor);

  /**
   * Announces folds of so many inputs and bytes in all. It may take a moment to get ready, which is
   * a small part of the call's timeout.
   */
  void expect(int inputCount, long bytes, long timeoutNanos);

  /** Queues the next input of {@link #run}. */
  void input(MemorySegment segment, long offset);

  /** Queues an output of {@link #run}. */
  void output(MemorySegment segment, long offset);

  /**
   * Folds the queued inputs in one pass over memory, writes every output, and empties the queues,
   * even if it throws. A lone input is still divided, and its NaNs and BOOLs are made canonical.
   */
  void run(long bytes);

  /**
   * Folds two inputs into one output, with less overhead than {@link #run}. Nothing may be queued.
   */
  void pair(
      MemorySegment a,
      long aOffset,
      MemorySegment b,
      long bOffset,
      MemorySegment out,
      long outOffset,
      long bytes);

  /** Queues the next input of {@link #runMixed}, which is of a narrow type or F32. */
  void mixedInput(DType type, MemorySegment segment, long offset);

  /**
   * Folds {@code count} elements of inputs that may differ in type, and empties their queue, even
   * if it throws. The arithmetic is that of {@link #run}, so a fold that is done in several parts,
   * with partial results in F32, gives the same bits.
   *
   * @param op SUM, PROD or AVG
   * @param divisor what AVG divides the sum by; ignored by other operators
   * @param type of the output; a narrow one is rounded to nearest even and gets the canonical NaN
   */
  void runMixed(ReduceOp op, int divisor, DType type, MemorySegment out, long offset, long count);

  /** Converts {@code count} values of a narrow type to F32, exactly. The ranges must be apart. */
  default void widen(
      DType narrow,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long count) {
    mixedInput(narrow, from, fromOffset);
    runMixed(ReduceOp.SUM, 1, DType.F32, to, toOffset, count);
  }

  /** Rounds {@code count} F32 values to a narrow type, as {@link #runMixed} does. */
  default void narrow(
      DType narrow,
      MemorySegment from,
      long fromOffset,
      MemorySegment to,
      long toOffset,
      long count) {
    mixedInput(DType.F32, from, fromOffset);
    runMixed(ReduceOp.SUM, 1, narrow, to, toOffset, count);
  }

  /** Lets go of the scratch memory. */
  @Override
  void close();
}
