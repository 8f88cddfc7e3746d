package dev.weft.bundle;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Stream;

/**
 * The devices that the kernel shows, whether or not a library can use them. Held against what the
 * libraries say, it tells a machine without a device from one whose device went untested.
 *
 * @param cores how many ranks can have a physical core each
 * @param activeRdma those of the RDMA devices whose first port is active
 */
record Hardware(int cores, int gpus, int tpuChips, List<String> rdma, List<String> activeRdma) {
  private static final String NVIDIA = "0x10de";
  private static final String DISPLAY_CONTROLLERS = "0x03";
  private static final String GOOGLE = "0x1ae0";

  /** From v2 to TPU7x. Google's virtual disks and network cards have other numbers. */
  private static final Set<String> TPUS =
      Set.of("0x0027", "0x0056", "0x005e", "0x0062", "0x0063", "0x006f", "0x0076");

  /** Reads the files under a root. Containers hide some, and those count as absent. */
  static Hardware read(Path root, int cores) {
    int gpus = 0;
    int tpus = 0;
    Path pci = root.resolve("sys/bus/pci/devices");
    for (String address : list(pci)) {
      Path device = pci.resolve(address);
      String vendor = text(device.resolve("vendor"));
      if (vendor.equals(NVIDIA) && text(device.resolve("class")).startsWith(DISPLAY_CONTROLLERS)) {
        gpus++;
      } else if (vendor.equals(GOOGLE) && TPUS.contains(text(device.resolve("device")))) {
        tpus++;
      }
    }
    long gpuFiles = list(root.resolve("dev")).stream().filter(n -> n.matches("nvidia\\d+")).count();
    Path cards = root.resolve("sys/class/infiniband");
    List<String> rdma = list(cards);
    List<String> active =
        rdma.stream()
            .filter(name -> text(cards.resolve(name + "/ports/1/state")).endsWith(" ACTIVE"))
            .toList();
    return new Hardware(cores, Math.max(gpus, (int) gpuFiles), tpus, rdma, active);
  }

  String describe() {
    return String.format(
        Locale.ROOT,
        "Found cores: %d; NVIDIA GPUs: %d; TPU chips: %d; RDMA devices: %s",
        cores,
        gpus,
        tpuChips,
        rdma.isEmpty() ? "0" : String.join(", ", rdma));
  }

  private static List<String> list(Path folder) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.map(entry -> String.valueOf(entry.getFileName())).sorted().toList();
    } catch (IOException absent) {
      return List.of();
    }
  }

  private static String text(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException absent) {
      return "";
    }
  }
}
