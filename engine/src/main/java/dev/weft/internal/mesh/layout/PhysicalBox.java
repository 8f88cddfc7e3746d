package dev.weft.internal.mesh.layout;

import dev.weft.internal.mesh.layout.InvalidShapeException.Reason;
import dev.weft.topology.Device;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/** A slice's devices, addressed by x, y, z and core. */
public final class PhysicalBox {
  /** The number of the axis that counts a chip's cores; x, y and z come before it. */
  public static final int CORE = 3;

  private static final int Z = 2;

  private final int[] extents;
  private final Device[] cells;

  private PhysicalBox(int[] extents, Device[] cells) {
    this.extents = extents;
    this.cells = cells;
  }

  /** The box with the axes that the first device's kind has: an axis left out has extent 1. */
  static PhysicalBox of(List<Device> devices) {
    Bounds bounds = new Bounds(devices);
    int[] all = bounds.extents;
    int[] extents =
        switch (devices.getFirst().kind()) {
          case "TPU7x", "TPU7", "TPU8i" -> all;
          case "TPU v2", "TPU v3" -> flat(devices, all);
          case "TPU v5p" -> all[CORE] == 2 ? all : wholeChips(devices, all);
          default -> wholeChips(devices, all);
        };
    return new PhysicalBox(extents, bounds.fill(devices));
  }

  /** {@return the box with all four axes whatever the kind, if the devices fill one} */
  public static Optional<PhysicalBox> ifRegular(List<Device> devices) {
    try {
      Bounds bounds = new Bounds(devices);
      return Optional.of(new PhysicalBox(bounds.extents, bounds.fill(devices)));
    } catch (InvalidShapeException irregular) {
      return Optional.empty();
    }
  }

  /** {@return the extent of each physical axis} */
  public int[] extents() {
    return extents.clone();
  }

  /**
   * Reads the box out as a mesh.
   *
   * @param factors for each logical axis, the factor that it takes from each physical axis. Where
   *     logical axes share a physical one, the later gets the neighbouring cells
   * @return the devices in row-major order
   */
  public List<Device> place(int[][] factors) {
    int[] cellOf = {0};
    int[] span = extents.clone();
    for (int[] axis : factors) {
      for (int physical = 0; physical < span.length; physical++) {
        span[physical] /= axis[physical];
        cellOf =
            addDigit(cellOf, axis[physical], span[physical] * Shapes.stride(extents, physical));
      }
    }
    return Arrays.stream(cellOf).mapToObj(cell -> cells[cell]).toList();
  }

  private static int[] addDigit(int[] offsets, int radix, int step) {
    if (radix == 1) {
      return offsets;
    }
    int[] longer = new int[offsets.length * radix];
    int next = 0;
    for (int offset : offsets) {
      for (int digit = 0; digit < radix; digit++) {
        longer[next++] = offset + (digit * step);
      }
    }
    return longer;
  }

  /** The x, y and z of a device that has coordinates. */
  static int[] chip(Device device) {
    List<Integer> coords = device.coords().orElseThrow();
    if (coords.size() != 3) {
      throw Reason.NOT_THREE_DIMENSIONAL.because(
          "\"coords\" of %s has %d entries, and needs x, y and z", device, coords.size());
    }
    return new int[] {coords.get(0), coords.get(1), coords.get(2)};
  }

  private static int[] flat(List<Device> devices, int[] extents) {
    for (Device device : devices) {
      if (chip(device)[Z] != 0) {
        throw Reason.NOT_FLAT.because(
            "%s needs z = 0 in a list that starts with a %s", device, devices.getFirst().kind());
      }
    }
    return new int[] {extents[0], extents[1], extents[CORE]};
  }

  private static int[] wholeChips(List<Device> devices, int[] extents) {
    for (Device device : devices) {
      if (device.coreOnChip().orElseThrow() != 0) {
        throw Reason.SEVERAL_CORES.because(
            "%s has \"core_on_chip\" %d, but a %s must be one device with core 0 (megacore)",
            device, device.coreOnChip().orElseThrow(), devices.getFirst().kind());
      }
    }
    return Arrays.copyOf(extents, CORE);
  }

  /** The smallest box round some devices, which must have as many cells as there are devices. */
  private static final class Bounds {
    final int[] extents = new int[CORE + 1];
    private final int[] least = new int[CORE + 1];
    private final int[][] positions;

    Bounds(List<Device> devices) {
      for (Device device : devices) {
        if (device.coords().isEmpty() || device.coreOnChip().isEmpty()) {
          throw Reason.MISSING_FIELD.because(
              "%s has no \"%s\"", device, device.coords().isEmpty() ? "coords" : "core_on_chip");
        }
      }
      positions = devices.stream().map(Bounds::position).toArray(int[][]::new);
      long[] spans = new long[extents.length];
      double cells = 1;
      for (int axis = 0; axis < extents.length; axis++) {
        int most = Integer.MIN_VALUE;
        least[axis] = Integer.MAX_VALUE;
        for (int[] position : positions) {
          least[axis] = Math.min(least[axis], position[axis]);
          most = Math.max(most, position[axis]);
        }
        spans[axis] = 1L + most - least[axis];
        extents[axis] = (int) spans[axis];
        cells *= (double) spans[axis];
      }
      if (cells != devices.size()) {
        throw Reason.NOT_A_BOX.because(
            "x, y, z and core span %s, which is %.0f places for %d devices",
            Arrays.stream(spans).mapToObj(Long::toString).collect(Collectors.joining("x")),
            cells,
            devices.size());
      }
    }

    private static int[] position(Device device) {
      int[] position = Arrays.copyOf(chip(device), CORE + 1);
      position[CORE] = device.coreOnChip().orElseThrow();
      return position;
    }

    Device[] fill(List<Device> devices) {
      Device[] cells = new Device[positions.length];
      for (int i = 0; i < cells.length; i++) {
        int cell = 0;
        for (int axis = 0; axis < extents.length; axis++) {
          cell = (cell * extents[axis]) + (positions[i][axis] - least[axis]);
        }
        if (cells[cell] != null) {
          throw Reason.DUPLICATE_COORDINATES.because(
              "%s and %s have the same \"coords\" and \"core_on_chip\"",
              cells[cell], devices.get(i));
        }
        cells[cell] = devices.get(i);
      }
      return cells;
    }
  }
}
