package dev.weft.internal.mesh.hops;

import dev.weft.internal.mesh.hops.LatticeRings.Ring;
import dev.weft.internal.mesh.layout.PhysicalBox;
import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiPredicate;

/**
 * Tries every way of sharing the physical axes of a box of chips among the mesh's axes, and takes
 * the shortest ring for each. All rings of an axis are shifted copies of one another, so one ring
 * gives the cost of the whole axis.
 */
final class BoxSearch {
  /** What one logical axis takes. */
  private static final class Choice {
    final int[] factors;
    final Ring ring;

    Choice(int[] factors, Ring ring) {
      this.factors = factors;
      this.ring = ring;
    }
  }

  private final int[] extents;
  private final int[] shape;
  private final Torus torus;
  private final BiPredicate<Integer, RingCost> allowed;
  private final Map<String, Optional<List<Choice>>> known = new HashMap<>();

  private BoxSearch(
      int[] extents, int[] shape, Torus torus, BiPredicate<Integer, RingCost> allowed) {
    this.extents = extents;
    this.shape = shape;
    this.torus = torus;
    this.allowed = allowed;
  }

  /** The cheapest layout, judged from the last axis, of those in which every axis is allowed. */
  static Optional<List<Device>> best(
      PhysicalBox box, int[] shape, Torus torus, BiPredicate<Integer, RingCost> allowed) {
    BoxSearch search = new BoxSearch(box.extents(), shape, torus, allowed);
    return search.plan(shape.length - 1, box.extents()).map(plan -> search.build(box, plan));
  }

  private List<Device> build(PhysicalBox box, List<Choice> plan) {
    List<Device> devices = box.place(plan.stream().map(c -> c.factors).toArray(int[][]::new));
    for (int axis = 0; axis < shape.length; axis++) {
      devices = AxisOrder.apply(devices, shape, axis, plan.get(axis).ring.order);
    }
    return devices;
  }

  /** The best choices for the axes up to this one, given what later axes left of each extent. */
  private Optional<List<Choice>> plan(int axis, int[] left) {
    if (axis < 0) {
      return Optional.of(List.of());
    }
    String state = axis + ":" + Shapes.text(left);
    if (!known.containsKey(state)) {
      known.put(
          state,
          Shapes.factorings(shape[axis], left).stream()
              .flatMap(factors -> planWith(axis, left, factors).stream())
              .min((a, b) -> FewestHops.compare(costs(a), costs(b))));
    }
    return known.getOrDefault(state, Optional.empty());
  }

  private Optional<List<Choice>> planWith(int axis, int[] left, int[] factors) {
    int[] spacing = new int[extents.length];
    int[] rest = new int[extents.length];
    Arrays.setAll(spacing, p -> extents[p] / left[p]);
    Arrays.setAll(rest, p -> left[p] / factors[p]);
    int lines = Shapes.size(shape) / shape[axis];
    for (Ring ring : LatticeRings.best(factors, spacing, torus)) {
      if (allowed.test(axis, ring.cost.times(lines))) {
        return plan(axis - 1, rest)
            .map(
                earlier -> {
                  List<Choice> plan = new ArrayList<>(earlier);
                  plan.add(new Choice(factors, ring));
                  return plan;
                });
      }
    }
    return Optional.empty();
  }

  private static List<RingCost> costs(List<Choice> plan) {
    return plan.stream().map(choice -> choice.ring.cost).toList();
  }
}
