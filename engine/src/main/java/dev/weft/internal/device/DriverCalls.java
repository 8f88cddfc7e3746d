package dev.weft.internal.device;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.cuda.CudaDriver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.UUID;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;

/** The driver calls that need no context. It also turns every driver result into an exception. */
public final class DriverCalls {
  /** The newest of the symbols that Weft calls, from CUDA 11.0. */
  private static final String NEWEST_SYMBOL = "cuDevicePrimaryCtxRelease_v2";

  private static final int LONGEST_TEXT = 1024;

  private final DriverErrorFactory errors;

  public DriverCalls(DriverErrorFactory errors) {
    this.errors = errors;
  }

  /** Loads and starts the driver if need be, and counts its devices. */
  public int deviceCount() {
    Optional<String> problem = NativeLibrary.CUDA.problem(NEWEST_SYMBOL);
    if (problem.isPresent()) {
      throw errors.create(problem.get(), DriverErrorFactory.NO_DRIVER);
    }
    check("cuInit", CudaDriver.cuInit(0));
    return intFrom("cuDeviceGetCount", CudaDriver::cuDeviceGetCount);
  }

  /** The newest CUDA version that the started driver supports, such as {@code 12.2}. */
  public String version() {
    int version = intFrom("cuDriverGetVersion", CudaDriver::cuDriverGetVersion);
    return (version / 1000) + "." + (version % 1000 / 10);
  }

  public String name(int ordinal) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(LONGEST_TEXT + 1);
      check("cuDeviceGetName", CudaDriver.cuDeviceGetName(name, LONGEST_TEXT, device(ordinal)));
      return name.getString(0);
    }
  }

  /** What tells a GPU from every other. The instances of a partitioned GPU share it. */
  public UUID uuid(int ordinal) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(JAVA_LONG, 2);
      check("cuDeviceGetUuid", CudaDriver.cuDeviceGetUuid(bytes, device(ordinal)));
      ByteBuffer words = bytes.asByteBuffer();
      return new UUID(words.getLong(), words.getLong());
    }
  }

  public long memoryBytes(int ordinal) {
    int device = device(ordinal);
    return longFrom("cuDeviceTotalMem", out -> CudaDriver.cuDeviceTotalMem_v2(out, device));
  }

  /** Whether the CPU may touch managed memory while a kernel runs. */
  public boolean sharesManagedMemory(int ordinal) {
    int device = device(ordinal);
    int attribute = CudaDriver.CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS();
    return intFrom(
            "cuDeviceGetAttribute", out -> CudaDriver.cuDeviceGetAttribute(out, attribute, device))
        != 0;
  }

  /** What to do about a result, or nothing if the driver's own words must do. */
  public static String remedy(int result) {
    if (result == CudaDriver.CUDA_ERROR_STUB_LIBRARY()) {
      return "take the CUDA toolkit's stubs folder off LD_LIBRARY_PATH and install NVIDIA's driver";
    }
    if (result == CudaDriver.CUDA_ERROR_NO_DEVICE()) {
      return "check CUDA_VISIBLE_DEVICES and nvidia-smi; in a container, pass the GPUs in";
    }
    if (result == CudaDriver.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH()) {
      return "libcuda and the kernel module differ in version; reboot after a driver update";
    }
    return "";
  }

  int device(int ordinal) {
    return intFrom("cuDeviceGet", out -> CudaDriver.cuDeviceGet(out, ordinal));
  }

  private int intFrom(String function, ToIntFunction<MemorySegment> call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_INT);
      check(function, call.applyAsInt(out));
      return out.get(JAVA_INT, 0);
    }
  }

  long longFrom(String function, ToIntFunction<MemorySegment> call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(JAVA_LONG);
      check(function, call.applyAsInt(out));
      return out.get(JAVA_LONG, 0);
    }
  }

  void check(String function, int result) {
    if (result != CudaDriver.CUDA_SUCCESS()) {
      String remedy = remedy(result);
      throw errors.create(
          function + " failed with " + describe(result) + (remedy.isEmpty() ? "" : ": " + remedy),
          result);
    }
  }

  private static String describe(int result) {
    // The stub answers every call with its one error, even the call that names errors.
    if (result == CudaDriver.CUDA_ERROR_STUB_LIBRARY()) {
      return "CUDA_ERROR_STUB_LIBRARY (" + result + ", libcuda.so.1 is only a stub for linking)";
    }
    return text(result, CudaDriver::cuGetErrorName).orElse("an unknown result")
        + " ("
        + result
        + text(result, CudaDriver::cuGetErrorString).map(", "::concat).orElse("")
        + ")";
  }

  @SuppressWarnings("restricted")
  private static Optional<String> text(int result, ToIntBiFunction<Integer, MemorySegment> call) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment out = arena.allocate(ADDRESS);
      if (call.applyAsInt(result, out) != CudaDriver.CUDA_SUCCESS()) {
        return Optional.empty();
      }
      return Optional.of(out.get(ADDRESS, 0).reinterpret(LONGEST_TEXT).getString(0));
    }
  }
}
