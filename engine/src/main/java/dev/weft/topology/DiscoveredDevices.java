package dev.weft.topology;

import dev.weft.internal.discovery.Gpus.VisibleGpu;
import dev.weft.internal.discovery.PjrtDevices.Description;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;

/** Turns what the CUDA driver and PJRT plugins report into {@link Device}s. */
final class DiscoveredDevices {
  private DiscoveredDevices() {}

  static List<Device> ofGpus(List<VisibleGpu> gpus, Sysfs sysfs) {
    return gpus.stream().map(gpu -> device(gpu, sysfs)).toList();
  }

  static List<Device> ofPlugin(List<Description> descriptions, Sysfs sysfs) {
    return descriptions.stream().map(description -> device(description, sysfs)).toList();
  }

  private static Device device(VisibleGpu gpu, Sysfs sysfs) {
    Device.Builder device =
        Device.builder(gpu.ordinal(), "gpu", gpu.name())
            .processIndex(0)
            .pciAddress(gpu.pciAddress())
            .nvlinkPeers(gpu.nvlinkPeers().stream().mapToInt(Integer::intValue).toArray());
    sysfs.numaNodeOf(gpu.pciAddress()).ifPresent(device::numaNode);
    return device.build();
  }

  private static Device device(Description description, Sysfs sysfs) {
    Device.Builder device =
        Device.builder(description.id(), description.platform(), description.kind())
            .processIndex(description.processIndex());
    Map<String, long[]> attributes = description.attributes();
    long[] coords = attributes.get("coords");
    if (coords != null) {
      device.coords(Arrays.stream(coords).mapToInt(Math::toIntExact).toArray());
    }
    copyIndex(attributes, "core_on_chip", device::coreOnChip);
    copyIndex(attributes, "slice_index", device::sliceIndex);
    String address = description.pciAddress();
    if (address != null) {
      device.pciAddress(address);
      sysfs.numaNodeOf(address).ifPresent(device::numaNode);
    }
    copyIndex(attributes, "numa_node", device::numaNode);
    return device.build();
  }

  /** A negative index is a plugin's way to say that it does not know. */
  private static void copyIndex(Map<String, long[]> attributes, String name, IntConsumer setter) {
    long[] value = attributes.get(name);
    if (value != null && value.length == 1 && value[0] >= 0) {
      setter.accept(Math.toIntExact(value[0]));
    }
  }
}
