package dev.weft.cuda;

import dev.weft.WeftException;
import dev.weft.internal.device.DriverErrorFactory;
import java.util.List;

/** The CUDA driver is missing or reported an error. The message names the function and result. */
public final class CudaException extends WeftException {
  /** The {@link #result()} when the driver's library could not be loaded. */
  public static final int NO_DRIVER = DriverErrorFactory.NO_DRIVER;

  private static final long serialVersionUID = 1L;

  /** The driver's result. */
  private final int result;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param result the driver's {@code CUresult}, or {@link #NO_DRIVER}
   */
  public CudaException(String message, int result) {
    super(message, List.of());
    this.result = result;
  }

  /** {@return the driver's {@code CUresult}, or {@link #NO_DRIVER}} */
  public int result() {
    return result;
  }
}
