package dev.weft.topology;

import dev.weft.internal.json.Json;
import dev.weft.internal.text.Printable;
import dev.weft.topology.Topology.NumaNode;
import dev.weft.topology.Topology.RdmaDevice;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a topology. A file without a version is version 1; unknown keys are skipped.
 */
final class TopologyJson {
  private static final int VERSION = 1;
  private static final List<String> DEVICE_FIELDS =
      List.of(
          "id",
          "platform",
          "device_kind",
          "process_index",
          "coords",
          "core_on_chip",
          "slice_index",
          "pci_address",
          "numa_node",
          "nvlink_peers");

  private TopologyJson() {}

  static Topology decode(@Nullable Object document, String source) {
    try {
      JsonFields root =
          new JsonFields(document instanceof List<?> ? Map.of("devices", document) : document);
      int version = root.optionalIndex("format_version").orElse(VERSION);
      if (version != VERSION) {
        throw new IllegalArgumentException(
            "\"format_version\" is "
                + version
                + ", and this release reads "
                + VERSION
                + "; upgrade Weft");
      }
      return new Topology(
          root.objects("devices", TopologyJson::device),
          root.optionalObjects("numa_nodes", TopologyJson::numaNode),
          root.optionalObjects("rdma_devices", TopologyJson::rdmaDevice));
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(Printable.of(source + ": " + e.getMessage()), e);
    }
  }

  private static Device device(JsonFields fields) {
    fields.refuseMisspellings(DEVICE_FIELDS);
    Device.Builder device =
        Device.builder(
            fields.index("id"),
            DeviceNames.platform(fields.text("platform")),
            DeviceNames.kind(fields.text("device_kind")));
    fields.optionalIndex("process_index").ifPresent(device::processIndex);
    fields.optionalIndex("core_on_chip").ifPresent(device::coreOnChip);
    fields.optionalIndex("slice_index").ifPresent(device::sliceIndex);
    fields.optionalText("pci_address").ifPresent(device::pciAddress);
    fields.optionalIndex("numa_node").ifPresent(device::numaNode);
    if (fields.has("coords")) {
      device.coords(fields.integers("coords"));
    }
    if (fields.has("nvlink_peers")) {
      device.nvlinkPeers(fields.integers("nvlink_peers"));
    }
    return device.build();
  }

  private static NumaNode numaNode(JsonFields fields) {
    return new NumaNode(
        fields.index("id"), fields.optionalText("cpus").orElse(""), fields.count("memory_bytes"));
  }

  private static RdmaDevice rdmaDevice(JsonFields fields) {
    return new RdmaDevice(
        fields.text("name"),
        fields.optionalText("pci_address"),
        fields.optionalIndex("numa_node"),
        Arrays.stream(fields.integers("active_ports")).boxed().toList());
  }

  static String encode(Topology topology) {
    StringBuilder text = new StringBuilder("{\n  \"format_version\": " + VERSION);
    text.append(section("devices", topology.devices(), TopologyJson::deviceFields));
    if (!topology.numaNodes().isEmpty()) {
      text.append(section("numa_nodes", topology.numaNodes(), TopologyJson::nodeFields));
    }
    if (!topology.rdmaDevices().isEmpty()) {
      text.append(section("rdma_devices", topology.rdmaDevices(), TopologyJson::cardFields));
    }
    return text.append("\n}\n").toString();
  }

  private static <T> String section(String key, List<T> items, Function<T, Object> fields) {
    return items.stream()
        .map(item -> "\n    " + Json.compact(fields.apply(item)))
        .collect(Collectors.joining(",", ",\n  \"" + key + "\": [", "\n  ]"));
  }

  private static Map<String, Object> deviceFields(Device device) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("id", device.id());
    fields.put("platform", device.platform());
    fields.put("device_kind", device.kind());
    device.processIndex().ifPresent(value -> fields.put("process_index", value));
    device.coords().ifPresent(value -> fields.put("coords", value));
    device.coreOnChip().ifPresent(value -> fields.put("core_on_chip", value));
    device.sliceIndex().ifPresent(value -> fields.put("slice_index", value));
    device.pciAddress().ifPresent(value -> fields.put("pci_address", value));
    device.numaNode().ifPresent(value -> fields.put("numa_node", value));
    if (!device.nvlinkPeers().isEmpty()) {
      fields.put("nvlink_peers", device.nvlinkPeers());
    }
    return fields;
  }

  private static Map<String, Object> nodeFields(NumaNode node) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("id", node.id());
    if (!node.cpus().isEmpty()) {
      fields.put("cpus", node.cpus());
    }
    fields.put("memory_bytes", node.memoryBytes());
    return fields;
  }

  private static Map<String, Object> cardFields(RdmaDevice card) {
    Map<String, Object> fields = new LinkedHashMap<>();
    fields.put("name", card.name());
    card.pciAddress().ifPresent(value -> fields.put("pci_address", value));
    card.numaNode().ifPresent(value -> fields.put("numa_node", value));
    fields.put("active_ports", card.activePorts());
    return fields;
  }
}
