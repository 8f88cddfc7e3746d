package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.time.Duration;
import java.util.List;

/** Gives tests control over the kernels. */
public final class TestKernels {
  private TestKernels() {}

  public static Reducer newReducer() {
    return new CpuReducer(Kernels.newWarmup(Duration.ofMinutes(2)));
  }

  /** Compiles a reduction's vector loops now, and tells whether later folds use them. */
  public static boolean awaitWarm(DType type, ReduceOp op) throws InterruptedException {
    KernelDispatcher dispatcher = KernelDispatcher.of(type, op);
    for (KernelTier tier : List.of(dispatcher.twoInputs, dispatcher.manyInputs)) {
      tier.request();
      tier.await(Long.MAX_VALUE);
    }
    return dispatcher.twoInputs.isPromoted() && dispatcher.manyInputs.isPromoted();
  }

  /**
   * Compiles the loops that convert a narrow type, and tells whether later conversions use them.
   */
  public static boolean awaitWarmConversions(DType narrow) throws InterruptedException {
    KernelDispatcher dispatcher = KernelDispatcher.of(narrow, ReduceOp.SUM);
    for (KernelTier tier : List.of(dispatcher.widening, dispatcher.rounding)) {
      tier.request();
      tier.await(Long.MAX_VALUE);
    }
    return dispatcher.widening.isPromoted() && dispatcher.rounding.isPromoted();
  }

  /** A dispatcher of its own that runs the given kernel, compiled or not. */
  static KernelDispatcher fixedTo(Reduction reduction, Kernel kernel) {
    KernelDispatcher dispatcher = new KernelDispatcher(reduction);
    dispatcher.twoInputs.promote(kernel);
    dispatcher.manyInputs.promote(kernel);
    return dispatcher;
  }
}
