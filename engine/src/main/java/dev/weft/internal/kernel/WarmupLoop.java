package dev.weft.internal.kernel;

import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Gets vector loops compiled by calling them on a small buffer.
 *
 * <p>Until then, the Vector API emulates each operation lane by lane. Making a loop hot with real
 * work would make all that hot first, and the compiler would spend ten times as long on it as on
 * the loop. So nearly all calls are empty, and the few others only show the compiler the loop.
 */
final class WarmupLoop {
  /** How many calls are empty for each that is not. */
  enum Pace {
    SPARSE(500),
    /** Leaves profiles in the Vector API too, without which JDK 22 keeps vectors as objects. */
    DENSE(10);

    private final int emptyCalls;

    Pace(int emptyCalls) {
      this.emptyCalls = emptyCalls;
    }
  }

  private static final int FIRST_JDK_FOR_SPARSE_PACE = 25;
  private static final int VECTORS_PER_CALL = 8;
  private static final int VECTORS_PER_PROOF = 64;
  private static final int CALLS_PER_ROUND = 1000;

  /** Rounds after which a loop is hot, and only the compiler is still to be waited for. */
  private static final int HEATING_ROUNDS = 8;

  private static final long SHORT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

  /** The JIT drops a method from its queue after 50 ms without calls. */
  private static final long LONG_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

  /** On some compilers and processors a vector loop never gets fast, and the plain one stays. */
  private static final int MOST_ROUNDS = 1000;

  /** Per vector: a few nanoseconds if compiled well, tens as objects, and hundreds if emulated. */
  private static final long FAST_NANOS = 12;

  private static final long FAST_NANOS_OF_NARROW_TYPES = 48;
  private static final long COMPILED_NANOS = 120;

  private final MemorySegment input = Arena.ofAuto().allocate(KernelScratch.TOTALS_BYTES, 64);
  private final KernelScratch scratch = new KernelScratch();
  private final boolean averages;
  private final long fastNanos;
  private int workingCalls;

  WarmupLoop(Reduction reduction) {
    averages = reduction.op() == ReduceOp.AVG;
    fastNanos = reduction.isNarrow() ? FAST_NANOS_OF_NARROW_TYPES : FAST_NANOS;
  }

  /** Returns true once the loops run at their compiled speed. Those that never do are discarded. */
  boolean untilFast(Kernel kernel, List<LoopVariant> variants) {
    boolean sparse = Runtime.version().feature() >= FIRST_JDK_FOR_SPARSE_PACE;
    return (sparse && untilFast(kernel, variants, Pace.SPARSE))
        || untilFast(kernel, variants, Pace.DENSE);
  }

  private boolean untilFast(Kernel kernel, List<LoopVariant> variants, Pace pace) {
    List<LoopVariant> slow = new ArrayList<>(variants);
    for (int round = 0; round < MOST_ROUNDS; round++) {
      for (int i = slow.size() - 1; i >= 0; i--) {
        CompiledLoop loop = kernel.loop(slow.get(i));
        if (loop.fast || exercise(loop, kernel.step, pace)) {
          loop.fast = true;
          slow.remove(i);
        }
      }
      if (slow.isEmpty()) {
        return true;
      }
      LockSupport.parkNanos(round < HEATING_ROUNDS ? SHORT_PAUSE_NANOS : LONG_PAUSE_NANOS);
    }
    for (LoopVariant variant : slow) {
      // Variants share loops, so a fast one may be in use already.
      if (!kernel.loop(variant).fast) {
        kernel.discard(kernel.loop(variant));
      }
    }
    return false;
  }

  /** Does one round of calls, and tells whether the loop is fast. */
  boolean exercise(CompiledLoop loop, int step, Pace pace) {
    long nanos = 0;
    for (int calls = 0; calls < CALLS_PER_ROUND; calls += pace.emptyCalls) {
      time(loop, 0, pace.emptyCalls);
      nanos = time(loop, VECTORS_PER_CALL * step, 1);
    }
    if (nanos > COMPILED_NANOS * VECTORS_PER_CALL) {
      return false;
    }
    // The first call finds the caches cold.
    time(loop, VECTORS_PER_PROOF * step, 1);
    return time(loop, VECTORS_PER_PROOF * step, 1) < fastNanos * VECTORS_PER_PROOF;
  }

  private long time(CompiledLoop loop, int bytes, int calls) {
    MemorySegment out = scratch.totals();
    // A loop may divide by a power of two in another way, and the compiler must see both.
    workingCalls += bytes == 0 ? 0 : 1;
    int divisor = averages ? 2 + (workingCalls & 1) : 1;
    long start = System.nanoTime();
    for (int call = 0; call < calls; call++) {
      loop.run(input, 0, input, 0, out, 0, out, 0, bytes, divisor, scratch);
    }
    return System.nanoTime() - start;
  }
}
