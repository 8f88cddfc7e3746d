package dev.weft.internal.mesh.layout;

import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Lays out the devices of one granule. */
final class GranuleLayout {
  private static final Set<String> POD_RING_KINDS =
      Set.of("TPU v5e", "TPU v5 lite", "TPU v6e", "TPU v6 lite");
  private static final int POD_SIDE = 16;

  private GranuleLayout() {}

  /** Returns the devices in row-major order of the shape. */
  static List<Device> of(List<Device> devices, int[] shape, Consumer<String> warnings) {
    Shapes.requireFit(shape, devices.size());
    int[] longAxes = Arrays.stream(shape).filter(size -> size != 1).toArray();
    if (POD_RING_KINDS.contains(devices.getFirst().kind())
        && (Arrays.equals(longAxes, new int[] {64, 4})
            || Arrays.equals(longAxes, new int[] {32, 8}))) {
      return podRings(devices, longAxes[1], warnings);
    }
    return withoutBox(devices, shape)
        .orElseGet(
            () -> {
              PhysicalBox box = PhysicalBox.of(devices);
              return box.place(
                  AxisAssignment.wholeAxes(box.extents(), shape)
                      .orElseGet(() -> AxisAssignment.splitAxes(box.extents(), shape)));
            });
  }

  /** The orders that need no assignment of physical axes. */
  private static Optional<List<Device>> withoutBox(List<Device> devices, int[] shape) {
    Optional<List<Device>> byKind = KindOrders.of(devices, shape);
    if (byKind.isPresent()) {
      return byKind;
    }
    return switch (devices.getFirst().platform()) {
      case "tpu" -> Optional.empty();
      case "gpu" ->
          Optional.of(devices.stream().sorted(Comparator.comparingInt(Device::id)).toList());
      default -> Optional.of(devices);
    };
  }

  /** Cuts a 16x16 pod into tiles two chips high, each of which is one ring of the inner axis. */
  private static List<Device> podRings(List<Device> devices, int ring, Consumer<String> warnings) {
    int[] square = {POD_SIDE, POD_SIDE};
    Optional<List<Device>> matrix = withoutBox(devices, square);
    if (matrix.isEmpty()) {
      PhysicalBox box = PhysicalBox.of(devices);
      matrix = AxisAssignment.wholeAxes(box.extents(), square).map(box::place);
      if (matrix.isEmpty()) {
        warnings.accept(
            "the rings of a 256-chip pod need a 16x16 box, and this one is "
                + Shapes.boxText(box.extents())
                + ", so the reference layout falls back to list order; only the fewest-hops layout"
                + " follows the links here");
        return devices;
      }
    }
    int width = ring / 2;
    List<Device> rings = new ArrayList<>();
    for (int row = 0; row < POD_SIDE; row += 2) {
      for (int column = 0; column < POD_SIDE; column += width) {
        int upper = (row * POD_SIDE) + column;
        rings.addAll(matrix.get().subList(upper, upper + width));
        rings.addAll(matrix.get().subList(upper + POD_SIDE, upper + POD_SIDE + width).reversed());
      }
    }
    return rings;
  }
}
