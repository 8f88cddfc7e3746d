package dev.weft.internal.discovery;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.bindings.NativeLibrary;
import dev.weft.bindings.generated.nvml.Nvml;
import dev.weft.bindings.generated.nvml.nvmlPciInfo_st;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * The active NVLinks that NVML reports. GPUs go by PCI address, as NVML numbers them its own way.
 */
final class NvLinks {
  private final Set<List<String>> direct = new HashSet<>();
  private final Set<String> onSwitches = new HashSet<>();

  private NvLinks() {}

  /** Reads the links; if NVML cannot be used, it warns and knows of none. */
  static NvLinks read() {
    NvLinks links = new NvLinks();
    NativeLibrary.NVML
        .problem(
            "nvmlInit_v2",
            "nvmlShutdown",
            "nvmlErrorString",
            "nvmlDeviceGetCount_v2",
            "nvmlDeviceGetHandleByIndex_v2",
            "nvmlDeviceGetPciInfo_v3",
            "nvmlDeviceGetNvLinkState",
            "nvmlDeviceGetNvLinkRemoteDeviceType",
            "nvmlDeviceGetNvLinkRemotePciInfo_v2")
        .or(links::load)
        .ifPresent(
            problem ->
                System.getLogger(NvLinks.class.getName())
                    .log(Level.WARNING, "NVLink peers are left out: " + problem));
    return links;
  }

  boolean joins(String one, String other) {
    return !one.equals(other)
        && (direct.contains(List.of(one, other))
            || (onSwitches.contains(one) && onSwitches.contains(other)));
  }

  /** Returns the problem, if there is one. */
  private Optional<String> load() {
    int started = Nvml.nvmlInit_v2();
    if (!ok(started)) {
      return Optional.of(failure("nvmlInit", started));
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      MemorySegment handle = arena.allocate(ADDRESS);
      int counted = Nvml.nvmlDeviceGetCount_v2(count);
      if (!ok(counted)) {
        return Optional.of(failure("nvmlDeviceGetCount", counted));
      }
      for (int index = 0; index < count.get(JAVA_INT, 0); index++) {
        // A container may count GPUs that it is not allowed to open.
        if (ok(Nvml.nvmlDeviceGetHandleByIndex_v2(index, handle))) {
          addLinksOf(handle.get(ADDRESS, 0), arena);
        }
      }
      return Optional.empty();
    } finally {
      Nvml.nvmlShutdown();
    }
  }

  private void addLinksOf(MemorySegment gpu, Arena arena) {
    MemorySegment pci = nvmlPciInfo_st.allocate(arena);
    MemorySegment answer = arena.allocate(JAVA_INT);
    if (!ok(Nvml.nvmlDeviceGetPciInfo_v3(gpu, pci))) {
      return;
    }
    String own = address(pci);
    for (int link = 0; link < Nvml.NVML_NVLINK_MAX_LINKS(); link++) {
      if (!ok(Nvml.nvmlDeviceGetNvLinkState(gpu, link, answer))
          || answer.get(JAVA_INT, 0) != Nvml.NVML_FEATURE_ENABLED()) {
        continue;
      }
      if (ok(Nvml.nvmlDeviceGetNvLinkRemoteDeviceType(gpu, link, answer))
          && answer.get(JAVA_INT, 0) == Nvml.NVML_NVLINK_DEVICE_TYPE_SWITCH()) {
        onSwitches.add(own);
      } else if (ok(Nvml.nvmlDeviceGetNvLinkRemotePciInfo_v2(gpu, link, pci))) {
        direct.add(List.of(own, address(pci)));
      }
    }
  }

  private static String address(MemorySegment pci) {
    return Gpus.sysfsSpelling(nvmlPciInfo_st.busId(pci).getString(0));
  }

  private static boolean ok(int result) {
    return result == Nvml.NVML_SUCCESS();
  }

  private static String failure(String call, int result) {
    MemorySegment text = Nvml.nvmlErrorString(result);
    return call + " failed with " + result + (text.address() == 0 ? "" : ": " + text.getString(0));
  }
}
