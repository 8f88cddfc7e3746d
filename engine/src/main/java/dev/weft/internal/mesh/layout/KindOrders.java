package dev.weft.internal.mesh.layout;

import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * The fixed device orders that JAX uses for small TPU slices, one set for each TPU generation. The
 * kind of the last device in the list decides which applies.
 */
final class KindOrders {
  private static final int[] SQUARE = {0, 1, 3, 2};
  private static final int[] TRAY_OF_CORE_PAIRS = {0, 1, 2, 3, 6, 7, 4, 5};
  private static final int[] LITE_CUBE = {0, 4, 2, 6, 1, 5, 3, 7};
  private static final int[] LITE_TRAY = {0, 1, 2, 3, 7, 6, 5, 4};
  private static final int[] LITE_4X4 = {0, 1, 2, 3, 7, 6, 5, 9, 10, 11, 15, 14, 13, 12, 8, 4};
  private static final int[] V5P_CUBE = {0, 1, 3, 2, 6, 7, 5, 4};

  private static final Comparator<Device> BY_ZYX =
      Comparator.<Device>comparingInt(device -> chip(device)[2])
          .thenComparingInt(device -> chip(device)[1])
          .thenComparingInt(device -> chip(device)[0]);

  private KindOrders() {}

  /** Returns the kind's own order for these devices, if it has one. */
  static Optional<List<Device>> of(List<Device> devices, int[] shape) {
    int count = devices.size();
    return switch (devices.getLast().kind()) {
      case "TPU v2", "TPU v3" ->
          count == 8 || (shape.length > 0 && shape[shape.length - 1] == 8)
              ? reorder(devices, TRAY_OF_CORE_PAIRS)
              : Optional.of(devices);
      case "TPU v4 lite", "TPU8i" -> count == 4 ? reorder(devices, SQUARE) : Optional.empty();
      case "TPU v5 lite", "TPU v6 lite" -> lite(devices, shape);
      case "TPU v5p" ->
          is(top(devices), 1, 1, 1) && count == 8
              ? reorder(sorted(devices), V5P_CUBE)
              : Optional.empty();
      case "TPU7x", "TPU7" ->
          isColumnOfTrays(devices) ? reorder(devices, TRAY_OF_CORE_PAIRS) : Optional.empty();
      default -> Optional.empty();
    };
  }

  private static Optional<List<Device>> lite(List<Device> devices, int[] shape) {
    int[] top = top(devices);
    int count = devices.size();
    if (count == 4 && is(top, 1, 1, 0)) {
      return reorder(sorted(devices), SQUARE);
    }
    if (count == 8) {
      return reorder(sorted(devices), is(top, 1, 1, 1) ? LITE_CUBE : LITE_TRAY);
    }
    if (count == 16 && is(top, 3, 3, 0) && Arrays.stream(shape).anyMatch(size -> size == 16)) {
      return reorder(sorted(devices), LITE_4X4);
    }
    return Optional.empty();
  }

  private static boolean isColumnOfTrays(List<Device> devices) {
    if (devices.size() % 8 != 0 || devices.size() > 32) {
      return false;
    }
    int[] extents = PhysicalBox.of(devices).extents();
    return extents[0] <= 2 && extents[1] <= 2;
  }

  /** Applies an order to each consecutive run of that many devices. */
  private static Optional<List<Device>> reorder(List<Device> devices, int[] order) {
    List<Device> result = new ArrayList<>(devices.size());
    for (int run = 0; run < devices.size(); run += order.length) {
      for (int offset : order) {
        result.add(devices.get(run + offset));
      }
    }
    return Optional.of(result);
  }

  private static List<Device> sorted(List<Device> devices) {
    return devices.stream().sorted(BY_ZYX).toList();
  }

  /** The lexicographically greatest position, which need not be the greatest on each axis. */
  private static int[] top(List<Device> devices) {
    return devices.stream().map(KindOrders::chip).max(Arrays::compare).orElseThrow();
  }

  private static boolean is(int[] chip, int x, int y, int z) {
    return chip[0] == x && chip[1] == y && chip[2] == z;
  }

  private static int[] chip(Device device) {
    return device.coords().isEmpty() ? new int[3] : PhysicalBox.chip(device);
  }
}
