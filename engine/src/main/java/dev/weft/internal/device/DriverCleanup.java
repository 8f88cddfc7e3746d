package dev.weft.internal.device;

import dev.weft.cuda.CudaException;
import org.jspecify.annotations.Nullable;

/** Frees several things, going on after a driver error and throwing the first at the end. */
final class DriverCleanup implements AutoCloseable {
  private @Nullable CudaException first;

  void run(Runnable step) {
    try {
      step.run();
    } catch (CudaException e) {
      if (first == null) {
        first = e;
      } else {
        first.addSuppressed(e);
      }
    }
  }

  @Override
  public void close() {
    if (first != null) {
      throw first;
    }
  }
}
