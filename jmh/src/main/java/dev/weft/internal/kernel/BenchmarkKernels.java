package dev.weft.internal.kernel;

import dev.weft.DType;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Gives benchmarks control over the kernels. It is in the engine's package to reach what is not
 * public, which works because benchmarks run on the class path.
 */
public final class BenchmarkKernels {
  private BenchmarkKernels() {}

  /** Compiles a reduction's vector loops now, and tells whether later folds use them. */
  public static boolean awaitWarm(DType type, ReduceOp op) throws InterruptedException {
    KernelDispatcher dispatcher = KernelDispatcher.of(type, op);
    for (KernelTier tier : List.of(dispatcher.twoInputs, dispatcher.manyInputs)) {
      tier.request();
      tier.await(Long.MAX_VALUE);
    }
    return dispatcher.twoInputs.isPromoted() && dispatcher.manyInputs.isPromoted();
  }

  /** Compiles the loops that convert a type now, if it is narrow. */
  public static void awaitWarmConversions(DType type) throws InterruptedException {
    KernelDispatcher dispatcher = KernelDispatcher.of(type, ReduceOp.SUM);
    if (dispatcher.reduction.isNarrow()) {
      for (KernelTier tier : List.of(dispatcher.widening, dispatcher.rounding)) {
        tier.request();
        tier.await(Long.MAX_VALUE);
      }
    }
  }

  /** A fold of whole native buffers that goes element by element, to measure the others against. */
  public static Runnable scalarFold(
      DType type, ReduceOp op, MemorySegment[] inputs, MemorySegment[] outputs) {
    KernelDispatcher dispatcher = new KernelDispatcher(Reduction.of(type, op));
    dispatcher.twoInputs.promote(dispatcher.scalar);
    dispatcher.manyInputs.promote(dispatcher.scalar);
    Operands in = operands(inputs);
    Operands out = operands(outputs);
    KernelScratch scratch = new KernelScratch();
    int divisor = op == ReduceOp.AVG ? inputs.length : 1;
    return () -> dispatcher.fold(in, out, inputs[0].byteSize(), divisor, scratch);
  }

  private static Operands operands(MemorySegment[] segments) {
    Operands operands = new Operands();
    for (MemorySegment segment : segments) {
      operands.add(segment, 0);
    }
    return operands;
  }
}
