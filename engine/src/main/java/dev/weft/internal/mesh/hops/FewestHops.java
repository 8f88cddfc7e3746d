package dev.weft.internal.mesh.hops;

import dev.weft.internal.mesh.layout.PhysicalBox;
import dev.weft.topology.Device;
import java.util.List;
import java.util.function.BiPredicate;

/**
 * The {@code fewest-hops} layout. It shortens the rings inside a granule, those of the last axis
 * first, and lets no axis get worse than in the reference layout.
 */
public final class FewestHops {
  private FewestHops() {}

  /** {@return the refined granule} See {@link dev.weft.internal.mesh.layout.Refinement}. */
  public static List<Device> refine(List<Device> devices, int[] ici, int[] dcn) {
    Distances distances = new Distances(devices);
    List<RingCost> bounds = distances.alongEach(ici);
    BiPredicate<Integer, RingCost> allowed =
        (axis, cost) -> cost.isWithin(bounds.get(axis), dcn[axis] > 1);
    List<Device> reordered = reorderAxes(devices, ici, distances.hasChips(), allowed);
    if (!distances.hasChips()) {
      return reordered;
    }
    List<RingCost> toBeat = new Distances(reordered).alongEach(ici);
    return PhysicalBox.ifRegular(devices)
        .flatMap(box -> BoxSearch.best(box, ici, distances.torus(), allowed))
        .filter(found -> compare(new Distances(found).alongEach(ici), toBeat) < 0)
        .orElse(reordered);
  }

  private static List<Device> reorderAxes(
      List<Device> devices, int[] shape, boolean chips, BiPredicate<Integer, RingCost> allowed) {
    for (int axis = 0; axis < shape.length; axis++) {
      // Up to three devices form only one ring.
      if (shape[axis] <= 3 || shape[axis] > AxisOrder.LONGEST_AXIS) {
        continue;
      }
      Distances distances = new Distances(devices);
      RingCost before = distances.along(shape, axis);
      if (chips || before.longest() > 1) {
        List<Device> other =
            AxisOrder.apply(devices, shape, axis, AxisOrder.shortened(distances, shape, axis));
        RingCost after = new Distances(other).along(shape, axis);
        if (allowed.test(axis, after) && RingCost.CHEAPEST_FIRST.compare(after, before) < 0) {
          devices = other;
        }
      }
    }
    return devices;
  }

  /** Compares two layouts by their axes' costs, the last axis first. */
  static int compare(List<RingCost> one, List<RingCost> other) {
    int order = 0;
    for (int axis = one.size() - 1; axis >= 0 && order == 0; axis--) {
      order = RingCost.CHEAPEST_FIRST.compare(one.get(axis), other.get(axis));
    }
    return order;
  }
}
