package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of {@code floats.cu}. Nothing is loaded or allocated until it is needed. */
final class FloatKernels {
  private static final int SCALE = 0;
  private static final int SUM_SQUARES = 1;
  private static final int MOST_SCALING_BLOCKS = 8192;

  /** It fixes the order of additions, so it must not depend on the GPU. */
  private static final int MOST_SUMMING_BLOCKS = 256;

  private final CudaContext context;
  private final Object sumsLock = new Object();
  private @Nullable KernelModule module;

  /** Pinned memory, into which each thread of the GPU writes its sum. */
  private MemorySegment sums = MemorySegment.NULL;

  FloatKernels(CudaContext context) {
    this.context = context;
  }

  void scale(long pointer, long count, double factor, long stream) {
    if (count == 0 || factor == 1) {
      return;
    }
    if (factor == 0) {
      context.zero(pointer, count * Float.BYTES, stream);
      return;
    }
    long bits = Double.doubleToRawLongBits(factor);
    module().launch(SCALE, blocks(count, MOST_SCALING_BLOCKS), stream, pointer, count, bits);
  }

  @SuppressWarnings("restricted")
  double sumOfSquares(long pointer, long count, long stream) {
    if (count == 0) {
      return 0;
    }
    int blocks = blocks(count, MOST_SUMMING_BLOCKS);
    synchronized (sumsLock) {
      if (sums.byteSize() == 0) {
        long bytes = (long) MOST_SUMMING_BLOCKS * KernelModule.THREADS * Double.BYTES;
        sums = MemorySegment.ofAddress(context.allocatePinned(bytes)).reinterpret(bytes);
      }
      long target = context.devicePointerOfPinned(sums.address());
      module().launch(SUM_SQUARES, blocks, stream, pointer, count, target);
      context.synchronize(stream);
      double sum = 0;
      for (int i = 0; i < blocks * KernelModule.THREADS; i++) {
        sum += sums.getAtIndex(JAVA_DOUBLE, i);
      }
      return sum;
    }
  }

  /** No other method may be running. */
  synchronized void close() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      if (module != null) {
        cleanup.run(module::close);
      }
      if (sums.byteSize() > 0) {
        cleanup.run(() -> context.freePinned(sums.address()));
      }
    }
  }

  private synchronized KernelModule module() {
    if (module == null) {
      module = new KernelModule(context, "floats.ptx", "weft_scale", "weft_sum_squares");
    }
    return module;
  }

  private static int blocks(long count, int most) {
    return (int) Math.min(most, Math.ceilDiv(count, KernelModule.THREADS));
  }
}
