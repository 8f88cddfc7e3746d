package dev.weft.internal.device;

import dev.weft.WeftException;

/**
 * Makes the exception for an error of the CUDA driver. The public API passes in the constructor of
 * {@code CudaException}, so that this package need not depend on the one that uses it.
 */
@FunctionalInterface
public interface DriverErrorFactory {
  /** The result that stands for a driver whose library could not be loaded. */
  int NO_DRIVER = -1;

  /** The result is the driver's {@code CUresult}, or {@link #NO_DRIVER}. */
  WeftException create(String message, int result);
}
