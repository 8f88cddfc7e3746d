package dev.weft.internal.kernel;

import dev.weft.internal.jit.Warmup;
import dev.weft.internal.jit.WarmupTask;
import dev.weft.internal.os.FloatMode;
import dev.weft.internal.os.HeapReserve;
import java.lang.System.Logger.Level;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Holds the kernel that one reduction uses at present. It starts with plain loops. Once they have
 * done enough work, it has the vector loops compiled in the background, and then switches to them.
 *
 * <p>A reduction has one tier for folds of two inputs and one for folds of more, so that a job
 * compiles only the loops that it uses. The fields are written without a lock: kernels have no
 * state, and a lost update costs only time.
 */
final class KernelTier extends WarmupTask {
  /** In this much work, a good plain loop loses about as much time as the compilation takes. */
  private static final long BYTES_OF_SHORT_CALLS = 256 << 20;

  /** The same for a slow plain loop, and for a job that shows by its calls that more will come. */
  private static final long FEW_BYTES = 4 << 20;

  /** From this length one call is reason enough for the warm-up. */
  private static final long LONG_CALL_BYTES = 1 << 20;

  private static final long BYTES_BETWEEN_ATTEMPTS = 16L << 30;

  /** What a call counts for at least: short calls gain from vectors too, if there are many. */
  private static final int LEAST_BYTES_PER_CALL = 8192;

  /** Shorter inputs cannot fill a vector of any width. */
  private static final int SHORTEST_VECTOR = 16;

  private final KernelDispatcher dispatcher;
  private final List<LoopVariant> variants;
  private Kernel kernel;
  private @Nullable Kernel promoted;
  private long bytesUntilWarmup;

  /** A call of this length or more brings the warm-up forward. */
  private long tellingCallBytes = Warmup.WAITING_CALL_BYTES;

  KernelTier(KernelDispatcher dispatcher, Kernel plain, List<LoopVariant> variants) {
    this.dispatcher = dispatcher;
    this.kernel = plain;
    this.variants = variants;
    boolean slow = variants.getFirst().converts() || dispatcher.reduction.isFp8();
    bytesUntilWarmup = slow ? FEW_BYTES : BYTES_OF_SHORT_CALLS;
  }

  /** The best kernel so far. */
  Kernel kernel() {
    return kernel;
  }

  boolean isPromoted() {
    return promoted != null;
  }

  /** The vector kernel, once it is in use. */
  @Nullable Kernel promoted() {
    return promoted;
  }

  /** Switches to a kernel for good. */
  void promote(Kernel better) {
    kernel = better;
    promoted = better;
    bytesUntilWarmup = 0;
  }

  /**
   * Brings the warm-up forward if a call of this length is coming. The first long call itself runs
   * on the plain loops, which finish sooner than the compiler would.
   */
  void expect(int inputs, long callBytes) {
    if (callBytes >= tellingCallBytes && bytesUntilWarmup > 0) {
      boolean isLong = callBytes >= LONG_CALL_BYTES;
      tellingCallBytes = isLong ? Long.MAX_VALUE : LONG_CALL_BYTES;
      bytesUntilWarmup = Math.min(bytesUntilWarmup, isLong ? callBytes / inputs : FEW_BYTES);
    }
  }

  /** Counts finished work, and asks for the warm-up once it adds up. */
  void countWork(long bytes) {
    long before = bytesUntilWarmup;
    if (before > 0 && bytes >= SHORTEST_VECTOR) {
      long after = before - Math.max(bytes, LEAST_BYTES_PER_CALL);
      bytesUntilWarmup = after;
      if (after <= 0) {
        request();
      }
    }
  }

  /** Makes the plain loops do much more work before the next attempt. */
  @Override
  protected void postpone() {
    tellingCallBytes = Long.MAX_VALUE;
    bytesUntilWarmup = BYTES_BETWEEN_ATTEMPTS;
  }

  @Override
  protected boolean warmUp() {
    try {
      // In an inherited mode every call of a loop would change it, and that would be timed too.
      var unused = new FloatMode().enterDefault();
      Kernel vectors = VectorSupport.hasOptimizingCompiler() ? vectorKernel() : null;
      if (vectors != null && new WarmupLoop(dispatcher.reduction).untilFast(vectors, variants)) {
        promote(vectors);
        return true;
      }
      postpone();
      // If there are vector loops, the compiler may only have been busy.
      return vectors == null;
    } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
      // The Vector API is incubating, and a later JDK may change it.
      postpone();
      if (HeapReserve.isOutOfMemory(e)) {
        return false;
      }
      System.getLogger("dev.weft.kernel")
          .log(Level.WARNING, dispatcher.reduction + " keeps its slower, scalar kernel", e);
      return true;
    }
  }

  /** Both tiers of folds get the same kernel, since they share loops. */
  private @Nullable Kernel vectorKernel() {
    if (variants.getFirst().converts()) {
      return Kernel.widening(dispatcher.reduction);
    }
    for (KernelTier tier : List.of(dispatcher.twoInputs, dispatcher.manyInputs)) {
      if (tier.isPromoted()) {
        return tier.kernel();
      }
    }
    return Kernel.vectors(dispatcher.reduction);
  }
}
