package dev.weft.topology;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;

/**
 * An ordered list of devices and, if it was discovered, the host's NUMA nodes and RDMA devices. The
 * order matters: some layouts follow it. It is immutable, and bad input is an {@link
 * IllegalArgumentException}.
 */
public final class Topology {
  /**
   * A NUMA node.
   *
   * @param id the kernel's number for it
   * @param cpus its CPUs in the kernel's notation, such as {@code 0-15,32-47}
   * @param memoryBytes its memory
   */
  public record NumaNode(int id, String cpus, long memoryBytes) {}

  /**
   * An RDMA network card.
   *
   * @param name the name that verbs knows it by, such as {@code mlx5_0}
   * @param pciAddress its PCI address, which a software device lacks
   * @param numaNode the NUMA node that it is attached to
   * @param activePorts the numbers of its ports that are up
   */
  public record RdmaDevice(
      String name, Optional<String> pciAddress, OptionalInt numaNode, List<Integer> activePorts) {
    /** Copies the ports. */
    public RdmaDevice {
      activePorts = List.copyOf(activePorts);
    }
  }

  private final List<Device> devices;
  private final List<NumaNode> numaNodes;
  private final List<RdmaDevice> rdmaDevices;

  Topology(List<Device> devices, List<NumaNode> numaNodes, List<RdmaDevice> rdmaDevices) {
    this.devices = List.copyOf(devices);
    this.numaNodes = List.copyOf(numaNodes);
    this.rdmaDevices = List.copyOf(rdmaDevices);
    Map<Integer, Integer> indexById = HashMap.newHashMap(devices.size());
    for (int index = 0; index < this.devices.size(); index++) {
      int id = this.devices.get(index).id();
      Integer earlier = indexById.put(id, index);
      if (earlier != null) {
        throw new IllegalArgumentException(
            "devices["
                + index
                + "]: \"id\" must be unique, but devices["
                + earlier
                + "] is also "
                + id);
      }
    }
  }

  /**
   * Makes a topology of devices alone.
   *
   * @param devices devices with different ids
   * @return the topology
   */
  public static Topology of(List<Device> devices) {
    return new Topology(devices, List.of(), List.of());
  }

  /**
   * Makes one slice of a well-known system, with no hardware or plugin.
   *
   * @param name a TPU generation and its chips ({@code v5e:16x16}, {@code v4:4x4x8}), a Cloud TPU
   *     type ({@code v5e-256}), or hosts and devices per host ({@code gpu:4x8}, {@code cpu:2x4})
   * @return the topology
   */
  public static Topology named(String name) {
    return named(name, 1);
  }

  /**
   * Makes several slices of a well-known system.
   *
   * @param name as for {@link #named(String)}
   * @param slices how many, which must be 1 unless the name is a TPU's
   * @return the topology
   */
  public static Topology named(String name, int slices) {
    return of(KnownSystem.parse(name).devices(slices));
  }

  /**
   * Reads a file that {@link #write} saved, or a plain {@code {"devices": [...]}}.
   *
   * @param file the file
   * @return the topology
   * @throws IllegalArgumentException if the file cannot be read, or naming the device and the field
   *     that is malformed
   */
  public static Topology read(Path file) {
    return TopologyJson.decode(Json.read(file), file.toString());
  }

  /**
   * Reads the text of such a file.
   *
   * @param json the text
   * @return the topology
   */
  public static Topology parse(String json) {
    return TopologyJson.decode(Json.parse(json, "the topology"), "the topology");
  }

  /** {@return the devices, in order} */
  public List<Device> devices() {
    return devices;
  }

  /** {@return the NUMA nodes of the host on which this was discovered} */
  public List<NumaNode> numaNodes() {
    return numaNodes;
  }

  /** {@return the RDMA devices of the host on which this was discovered} */
  public List<RdmaDevice> rdmaDevices() {
    return rdmaDevices;
  }

  /** {@return the text that {@link #write} saves, with one device on each line} */
  public String toJson() {
    return TopologyJson.encode(this);
  }

  /**
   * Saves the topology.
   *
   * @param file the file to create or replace
   * @throws IOException if it cannot be written; a file that was there is then unchanged
   */
  public void write(Path file) throws IOException {
    AtomicFiles.save(file, toJson());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Topology topology
        && devices.equals(topology.devices)
        && numaNodes.equals(topology.numaNodes)
        && rdmaDevices.equals(topology.rdmaDevices);
  }

  @Override
  public int hashCode() {
    return devices.hashCode();
  }

  @Override
  public String toString() {
    return "topology of " + devices.size() + " devices";
  }
}
