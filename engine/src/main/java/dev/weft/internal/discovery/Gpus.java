package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.cuda.CudaDriver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.IntStream;

/** The GPUs that the CUDA driver shows to this process, which honours CUDA_VISIBLE_DEVICES. */
public final class Gpus {
  private static final int TEXT_BYTES = 256;

  /**
   * One GPU.
   *
   * @param ordinal CUDA's number for it
   * @param name its model
   * @param pciAddress as sysfs spells it
   * @param nvlinkPeers the ordinals of the GPUs that it reaches over NVLink
   */
  public record VisibleGpu(
      int ordinal, String name, String pciAddress, List<Integer> nvlinkPeers) {}

  private Gpus() {}

  /** {@return whether the driver's library is installed} */
  public static boolean hasDriver() {
    return NativeLibrary.CUDA.isAvailable();
  }

  /** {@return one GPU or more} Otherwise it throws an {@link IllegalStateException}. */
  public static List<VisibleGpu> list() {
    start();
    List<String> names = new ArrayList<>();
    List<String> addresses = new ArrayList<>();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment number = arena.allocate(JAVA_INT);
      MemorySegment text = arena.allocate(TEXT_BYTES + 1);
      check(CudaDriver.cuDeviceGetCount(number), "cuDeviceGetCount");
      int count = number.get(JAVA_INT, 0);
      for (int ordinal = 0; ordinal < count; ordinal++) {
        check(CudaDriver.cuDeviceGet(number, ordinal), "cuDeviceGet");
        int handle = number.get(JAVA_INT, 0);
        check(CudaDriver.cuDeviceGetName(text, TEXT_BYTES, handle), "cuDeviceGetName");
        names.add(text.getString(0));
        addresses.add(pciAddress(ordinal));
      }
    }
    if (names.isEmpty()) {
      throw new IllegalStateException("the CUDA driver shows no GPU; check CUDA_VISIBLE_DEVICES");
    }
    NvLinks links = NvLinks.read();
    List<VisibleGpu> gpus = new ArrayList<>();
    for (int gpu = 0; gpu < names.size(); gpu++) {
      String own = addresses.get(gpu);
      List<Integer> peers =
          IntStream.range(0, names.size())
              .filter(peer -> links.joins(own, addresses.get(peer)))
              .boxed()
              .toList();
      gpus.add(new VisibleGpu(gpu, names.get(gpu), own, peers));
    }
    return gpus;
  }

  /** One GPU's address, as sysfs spells it. */
  static String pciAddress(int ordinal) {
    start();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle = arena.allocate(JAVA_INT);
      MemorySegment text = arena.allocate(TEXT_BYTES + 1);
      check(CudaDriver.cuDeviceGet(handle, ordinal), "cuDeviceGet");
      check(
          CudaDriver.cuDeviceGetPCIBusId(text, TEXT_BYTES, handle.get(JAVA_INT, 0)),
          "cuDeviceGetPCIBusId");
      return sysfsSpelling(text.getString(0));
    }
  }

  /** NVIDIA's libraries write capitals, and NVML a domain of eight digits. */
  static String sysfsSpelling(String pciAddress) {
    return pciAddress.toLowerCase(Locale.ROOT).replaceFirst("^0+(?=\\p{XDigit}{4,}:)", "");
  }

  private static void start() {
    Optional<String> problem =
        NativeLibrary.CUDA.problem(
            "cuInit",
            "cuGetErrorName",
            "cuDeviceGetCount",
            "cuDeviceGet",
            "cuDeviceGetName",
            "cuDeviceGetPCIBusId");
    if (problem.isPresent()) {
      throw new IllegalStateException(problem.get());
    }
    check(CudaDriver.cuInit(0), "cuInit");
  }

  private static void check(int result, String call) {
    if (result == CudaDriver.CUDA_SUCCESS()) {
      return;
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment name = arena.allocate(ADDRESS);
      boolean known = CudaDriver.cuGetErrorName(result, name) == CudaDriver.CUDA_SUCCESS();
      String error = known ? name.get(ADDRESS, 0).reinterpret(TEXT_BYTES).getString(0) : "error";
      throw new IllegalStateException(
          call + " failed with " + error + " (" + result + "); weft doctor checks the driver");
    }
  }
}
