package dev.weft.topology;

import dev.weft.topology.Topology.NumaNode;
import dev.weft.topology.Topology.RdmaDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What Linux says about a host. Containers hide parts of it, so what cannot be read is left out.
 *
 * @param root where sysfs is mounted
 */
record Sysfs(Path root) {
  static final Sysfs THIS_HOST = new Sysfs(Path.of("/sys"));

  private static final Pattern MEMORY = Pattern.compile("MemTotal:\\s+(\\d{1,15}) kB");
  private static final String PCI_ADDRESS =
      "\\p{XDigit}{4,8}:\\p{XDigit}{2}:\\p{XDigit}{2}\\.[0-7]";
  private static final String NUMBER = "\\d{1,9}";

  /** {@return the NUMA nodes, by number} */
  List<NumaNode> numaNodes() {
    return entries(root.resolve("devices/system/node"), "node" + NUMBER).stream()
        .map(Sysfs::node)
        .sorted(Comparator.comparingInt(NumaNode::id))
        .toList();
  }

  /** {@return the RDMA devices, by name} */
  List<RdmaDevice> rdmaDevices() {
    return entries(root.resolve("class/infiniband"), ".+").stream().map(Sysfs::card).toList();
  }

  OptionalInt numaNodeOf(String pciAddress) {
    return attachment(root.resolve("bus/pci/devices").resolve(pciAddress));
  }

  private static NumaNode node(Path folder) {
    Matcher memory = MEMORY.matcher(read(folder.resolve("meminfo")));
    return new NumaNode(
        Integer.parseInt(name(folder).substring("node".length())),
        read(folder.resolve("cpulist")),
        memory.find() ? Long.parseLong(memory.group(1)) * 1024 : 0);
  }

  private static RdmaDevice card(Path folder) {
    List<Integer> activePorts =
        entries(folder.resolve("ports"), NUMBER).stream()
            .filter(port -> read(port.resolve("state")).endsWith(" ACTIVE"))
            .map(port -> Integer.valueOf(name(port)))
            .sorted()
            .toList();
    Path device = folder.resolve("device");
    return new RdmaDevice(name(folder), pciAddress(device), attachment(device), activePorts);
  }

  private static Optional<String> pciAddress(Path device) {
    try {
      return Optional.of(name(device.toRealPath())).filter(name -> name.matches(PCI_ADDRESS));
    } catch (IOException softwareDevice) {
      return Optional.empty();
    }
  }

  /** The kernel writes -1 where the firmware does not say. */
  private static OptionalInt attachment(Path device) {
    String node = read(device.resolve("numa_node"));
    return node.matches(NUMBER) ? OptionalInt.of(Integer.parseInt(node)) : OptionalInt.empty();
  }

  private static List<Path> entries(Path folder, String pattern) {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.filter(entry -> name(entry).matches(pattern)).sorted().toList();
    } catch (IOException absent) {
      return List.of();
    }
  }

  private static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException absent) {
      return "";
    }
  }

  private static String name(Path path) {
    return String.valueOf(path.getFileName());
  }
}
