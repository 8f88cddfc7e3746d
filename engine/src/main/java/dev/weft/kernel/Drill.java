package dev.weft.kernel;

import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs a kernel on small buffers, in every shape that has a loop of its own, to get it compiled.
 */
final class Drill {
  /** Enough for the JIT to unroll a loop, and too few for it to compile the loop apart as well. */
  private static final int VECTORS_PER_CALL = 16;

  private static final int PLAIN_BYTES = 512;

  /** Per vector of input, compiled loops take a few nanoseconds and all others about a hundred. */
  private static final int FAST_NANOS_PER_VECTOR = 16;

  /** Calls that make a loop hot. After them only the compiler is still to be waited for. */
  private static final int HEATING_CALLS = 1400;

  private static final int CALLS_PER_TIMING = 8;
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
  private static final int PAUSES_PER_ROUND = 50;

  /** On some compilers and processors a vector loop never gets fast, and the plain one stays. */
  private static final int MOST_ROUNDS = 40;

  private final Operands in = new Operands();
  private final Operands out = new Operands();
  private final Scratch scratch = new Scratch();
  private final int divisor;
  private int bytes;
  private int step;

  Drill(Reduction reduction) {
    this.divisor = reduction.op() == ReduceOp.AVG ? 2 : 1;
  }

  /** Makes a plain kernel hot, without waiting for the compiler. */
  void rehearse(Kernel kernel) {
    arrange(2, 2, PLAIN_BYTES);
    time(kernel, HEATING_CALLS);
  }

  /** Returns true once every loop of a vector kernel runs at its compiled speed. */
  boolean untilFast(Kernel kernel, int vectorBytes, boolean manyInputs) {
    step = vectorBytes;
    int length = VECTORS_PER_CALL * step;
    // Twice the length, because the loop for two outputs takes two vectors a step.
    return repeat(kernel, 2, 2, 2 * length)
        && repeat(kernel, 2, 1, length)
        && (!manyInputs || repeat(kernel, 4, 1, length));
  }

  private boolean repeat(Kernel kernel, int inputs, int outputs, int length) {
    arrange(inputs, outputs, length);
    long fast = (long) FAST_NANOS_PER_VECTOR * (length / step) * CALLS_PER_TIMING * inputs;
    for (int round = 0; round < MOST_ROUNDS; round++) {
      time(kernel, HEATING_CALLS);
      for (int pause = 0; pause < PAUSES_PER_ROUND; pause++) {
        // The first call after a pause finds the caches cold.
        time(kernel, 1);
        if (time(kernel, CALLS_PER_TIMING) < fast) {
          return true;
        }
        LockSupport.parkNanos(PAUSE_NANOS);
      }
    }
    return false;
  }

  private long time(Kernel kernel, int calls) {
    long start = System.nanoTime();
    try {
      for (int call = 0; call < calls; call++) {
        kernel.fold(in, out, 0, bytes, divisor, scratch);
      }
    } catch (Throwable e) {
      throw Loop.unchecked(e);
    }
    return System.nanoTime() - start;
  }

  private void arrange(int inputs, int outputs, int length) {
    in.clear();
    out.clear();
    bytes = length;
    Arena arena = Arena.ofAuto();
    for (int k = 0; k < inputs + outputs; k++) {
      MemorySegment buffer = arena.allocate(length, 64);
      // A NaN in every floating type, so that the first real one does not discard compiled code.
      buffer.set(ValueLayout.JAVA_LONG, 0, -1L);
      (k < inputs ? in : out).add(buffer, 0);
    }
  }
}
