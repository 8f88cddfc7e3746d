package dev.weft.internal.mesh.hops;

import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.topology.Device;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Shortens the rings of one axis by reordering its indices, in the same way for all of its rings.
 * Every axis keeps its groups of devices, and the other axes keep their hops. It therefore works
 * where the devices fill no box, and on NVLink graphs.
 */
final class AxisOrder {
  /** The search is quadratic in the length. Longer axes come from boxes, which need no search. */
  static final int LONGEST_AXIS = 512;

  private static final int HOPS_OF_A_CROSSING = 1 << 16;

  private final int[][] longest;
  private final long[][] total;

  private AxisOrder(Distances distances, int[] shape, int axis) {
    int length = shape[axis];
    longest = new int[length][length];
    total = new long[length][length];
    for (int[] line : Shapes.lines(shape, axis)) {
      for (int i = 0; i < length; i++) {
        for (int j = 0; j < i; j++) {
          boolean together = distances.granule(line[i]) == distances.granule(line[j]);
          int hops = together ? distances.hops(line[i], line[j]) : HOPS_OF_A_CROSSING;
          longest[i][j] = Math.max(longest[i][j], hops);
          longest[j][i] = longest[i][j];
          total[i][j] += hops;
          total[j][i] = total[i][j];
        }
      }
    }
  }

  /** Returns the mesh in which index i of an axis holds what index {@code order[i]} held. */
  static List<Device> apply(List<Device> devices, int[] shape, int axis, int[] order) {
    Device[] result = new Device[devices.size()];
    for (int[] line : Shapes.lines(shape, axis)) {
      for (int i = 0; i < line.length; i++) {
        result[line[i]] = devices.get(line[order[i]]);
      }
    }
    return List.of(result);
  }

  /** Finds an order by 2-opt: reverses stretches of the ring while that shortens it. */
  static int[] shortened(Distances distances, int[] shape, int axis) {
    AxisOrder steps = new AxisOrder(distances, shape, axis);
    int[] order = IntStream.range(0, shape[axis]).toArray();
    boolean improved = true;
    while (improved) {
      improved = false;
      for (int first = 1; first < order.length; first++) {
        for (int last = first + 1; last < order.length; last++) {
          if (steps.gains(
              order[first - 1], order[first], order[last], order[(last + 1) % order.length])) {
            reverse(order, first, last);
            improved = true;
          }
        }
      }
    }
    return order;
  }

  /** Whether the steps a-c and b-d beat a-b and c-d by one measure and lose by none. */
  private boolean gains(int a, int b, int c, int d) {
    long saved = (total[a][b] + total[c][d]) - (total[a][c] + total[b][d]);
    int before = Math.max(longest[a][b], longest[c][d]);
    int after = Math.max(longest[a][c], longest[b][d]);
    return saved >= 0 && after <= before && (saved > 0 || after < before);
  }

  private static void reverse(int[] order, int first, int last) {
    for (int i = first, j = last; i < j; i++, j--) {
      int moved = order[i];
      order[i] = order[j];
      order[j] = moved;
    }
  }
}
