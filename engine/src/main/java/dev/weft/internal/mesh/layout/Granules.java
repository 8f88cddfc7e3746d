package dev.weft.internal.mesh.layout;

import dev.weft.internal.mesh.layout.InvalidShapeException.Reason;
import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Devices divided into the sets that fast links join: slices on TPU, processes elsewhere. */
public final class Granules {
  private final List<Device> devices;
  private final int count;

  private Granules(List<Device> devices, int count) {
    this.devices = devices;
    this.count = count;
  }

  /** {@return the granule that a device says it is in} */
  public static OptionalInt key(Device device) {
    return isTpu(device) ? device.sliceIndex() : device.processIndex();
  }

  /** {@return whether the device's platform is TPU} */
  public static boolean isTpu(Device device) {
    return device.platform().equals("tpu");
  }

  /** Counts the granules, and refuses a list that cannot be shared equally among them. */
  static Granules of(List<Device> devices) {
    if (devices.isEmpty()) {
      throw Reason.NO_DEVICES.because("the list has 0 devices, and a mesh needs at least 1");
    }
    Device first = devices.getFirst();
    for (Device device : devices) {
      if (!device.platform().equals(first.platform())) {
        throw Reason.MIXED_PLATFORMS.because(
            "the platform of %s is \"%s\", but that of %s is \"%s\"",
            first, first.platform(), device, device.platform());
      }
    }
    long count = key(first).isPresent() ? largestKey(devices) + 1L : 1;
    if (devices.size() % count != 0) {
      throw Reason.UNEVEN_GRANULES.because(
          "%d devices cannot be shared equally by %d granules (\"%s\" runs up to %d)",
          devices.size(), count, keyField(first), count - 1);
    }
    return new Granules(devices, (int) count);
  }

  private static int largestKey(List<Device> devices) {
    int largest = 0;
    for (Device device : devices) {
      OptionalInt key = key(device);
      if (key.isEmpty()) {
        throw Reason.MISSING_FIELD.because(
            "%s has no \"%s\", although the first device has one", device, keyField(device));
      }
      largest = Math.max(largest, key.getAsInt());
    }
    return largest;
  }

  private static String keyField(Device device) {
    return isTpu(device) ? "slice_index" : "process_index";
  }

  int count() {
    return count;
  }

  int devicesEach() {
    return devices.size() / count;
  }

  /** The granules in ascending order, each with its devices in list order. */
  List<List<Device>> members() {
    if (count == 1) {
      return List.of(devices);
    }
    TreeMap<Integer, List<Device>> byKey = new TreeMap<>();
    for (Device device : devices) {
      byKey.computeIfAbsent(key(device).orElseThrow(), _ -> new ArrayList<>()).add(device);
    }
    String field = keyField(devices.getFirst());
    if (byKey.size() < count) {
      int absent = IntStream.range(0, count).filter(k -> !byKey.containsKey(k)).min().orElseThrow();
      throw Reason.GRANULE_GAPS.because(
          "\"%s\" runs up to %d, but no device has %d", field, count - 1, absent);
    }
    return List.copyOf(byKey.values());
  }

  /** Describes the division, such as "32 devices in 2 slices of 16". */
  @Override
  public String toString() {
    if (count == 1) {
      return devices.size() + (devices.size() == 1 ? " device" : " devices") + " in 1 granule";
    }
    String noun = isTpu(devices.getFirst()) ? "slices" : "processes or hosts";
    return devices.size() + " devices in " + count + " granules (" + noun + ") of " + devicesEach();
  }
}
