package dev.weft.internal.probe;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.cuda.CudaException;
import dev.weft.internal.device.DriverCalls;
import java.util.List;
import java.util.stream.IntStream;

/**
 * What the CUDA driver says about this host.
 *
 * @param version the version of CUDA that the driver supports
 * @param gpus the devices, by ordinal
 */
public record CudaFacts(String version, List<GpuFacts> gpus) {
  private static final DriverCalls DRIVER = new DriverCalls(CudaException::new);

  /** One device. */
  public record GpuFacts(String name, long memoryBytes, boolean sharesManagedMemory) {}

  /**
   * Asks the driver. This makes no context, so it takes no memory from a busy GPU.
   *
   * @throws CudaException if the driver is missing or refuses
   */
  public static CudaFacts query() {
    List<GpuFacts> gpus =
        IntStream.range(0, DRIVER.deviceCount()).mapToObj(CudaFacts::gpu).toList();
    return new CudaFacts(DRIVER.version(), gpus);
  }

  /** Whether an error means that the host has no driver or no GPU, and not that one is broken. */
  public static boolean meansAbsent(CudaException error) {
    int result = error.result();
    return result == CudaException.NO_DRIVER
        || result == CudaDriver.CUDA_ERROR_NO_DEVICE()
        || result == CudaDriver.CUDA_ERROR_STUB_LIBRARY();
  }

  /** What to do about an error, or an empty string if that is unknown. */
  public static String remedy(CudaException error) {
    return error.result() == CudaException.NO_DRIVER
        ? NativeLibrary.CUDA.remedy()
        : DriverCalls.remedy(error.result());
  }

  private static GpuFacts gpu(int ordinal) {
    return new GpuFacts(
        DRIVER.name(ordinal), DRIVER.memoryBytes(ordinal), DRIVER.sharesManagedMemory(ordinal));
  }
}
