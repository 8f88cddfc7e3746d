package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.util.List;

/** Which kernels this JVM runs. */
public final class Kernels {
  private static final int NARROWEST_BITS = 128;
  private static final long HEAD_START_NANOS = 60_000_000;

  private Kernels() {}

  /**
   * Starts compiling the F32 sum of two inputs in the background, ahead of its first use. It gets a
   * head start, so that it is about done when a job has set up its buffers.
   */
  public static void warmUp() {
    KernelTier commonest = KernelDispatcher.of(DType.F32, ReduceOp.SUM).twoInputs;
    KernelWarmer.request(commonest);
    try {
      KernelWarmer.await(commonest, HEAD_START_NANOS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Leaves the core to what {@link #warmUp} began, if that is still going on. */
  public static void yieldToWarmUp(long patienceNanos) {
    KernelDispatcher.of(DType.F32, ReduceOp.SUM).twoInputs.awaitBriefly(patienceNanos);
  }

  /**
   * Compiles the vector loops of a reduction now, for a benchmark that must not time the plain
   * ones.
   *
   * @return whether later folds use vector loops; false where this JVM cannot make them fast
   */
  public static boolean awaitWarm(DType type, ReduceOp op) throws InterruptedException {
    KernelDispatcher dispatcher = KernelDispatcher.of(type, op);
    for (KernelTier tier : List.of(dispatcher.twoInputs, dispatcher.manyInputs)) {
      KernelWarmer.request(tier);
      KernelWarmer.await(tier, Long.MAX_VALUE);
    }
    return dispatcher.twoInputs.isGranted() && dispatcher.manyInputs.isGranted();
  }

  /** {@return whether this JVM has vector loops for a reduction, compiled or not} */
  public static boolean hasVectorLoops(DType type, ReduceOp op) {
    return Kernel.vectors(Reduction.of(type, op)) != null;
  }

  /** {@return one line on the kernels in use, with the remedy if they are scalar} */
  public static String describe() {
    if (VectorSupport.OBSTACLE != null) {
      return "scalar; " + VectorSupport.OBSTACLE;
    }
    int bits = vectorBits();
    return bits == 0
        ? "scalar; this JVM has no vectors of 128 bits on this processor"
        : bits + "-bit vectors";
  }

  /** {@return the width of the kernels' vectors, or 0 if they are scalar} */
  public static int vectorBits() {
    return VectorSupport.OBSTACLE == null && VectorOperations.bits() >= NARROWEST_BITS
        ? VectorOperations.bits()
        : 0;
  }
}
