package dev.weft.internal.mesh.hops;

import dev.weft.internal.mesh.layout.Granules;
import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** How far apart the devices of a mesh are. Devices are named by their row-major positions. */
public final class Distances {
  private final List<Device> devices;
  private final int[] granules;
  private final int[][] chips;
  private final Map<Integer, Torus> slices = new HashMap<>();

  /** Takes the devices in row-major order. */
  public Distances(List<Device> devices) {
    this.devices = devices;
    boolean divided = devices.stream().allMatch(device -> Granules.key(device).isPresent());
    granules = devices.stream().mapToInt(d -> divided ? Granules.key(d).orElse(0) : 0).toArray();
    chips = new int[devices.size()][];
    if (devices.stream().allMatch(Distances::isOnATorus)) {
      Arrays.setAll(
          chips, i -> devices.get(i).coords().orElseThrow().stream().mapToInt(c -> c).toArray());
      byGranule(IntStream.range(0, chips.length))
          .forEach((slice, members) -> slices.put(slice, torusOf(members)));
    }
  }

  private static boolean isOnATorus(Device device) {
    return Granules.isTpu(device) && device.coords().map(List::size).orElse(0) == 3;
  }

  private Torus torusOf(List<Integer> members) {
    long[] extents = new long[3];
    Arrays.setAll(
        extents,
        axis -> {
          LongSummaryStatistics range =
              members.stream().mapToLong(i -> chips[i][axis]).summaryStatistics();
          return range.getMax() - range.getMin() + 1;
        });
    // The least kind and not the first, so that a mixed list measures alike in every order.
    String kind =
        members.stream().map(i -> devices.get(i).kind()).min(String::compareTo).orElseThrow();
    return new Torus(kind, extents);
  }

  /** {@return whether the devices are TPU chips whose positions are known} */
  public boolean hasChips() {
    return !slices.isEmpty();
  }

  /** {@return the granule that holds a device} */
  public int granule(int position) {
    return granules[position];
  }

  /** The links of the first device's slice, if {@link #hasChips()}. */
  Torus torus() {
    return Objects.requireNonNull(slices.get(granules[0]));
  }

  /** {@return the hops between two devices of one granule} */
  public int hops(int from, int to) {
    Torus slice = slices.get(granules[from]);
    if (slice != null) {
      return slice.hops(chips[from], chips[to]);
    }
    Device one = devices.get(from);
    Device other = devices.get(to);
    boolean linked =
        one.nvlinkPeers().contains(other.id()) || other.nvlinkPeers().contains(one.id());
    return linked || (one.nvlinkPeers().isEmpty() && other.nvlinkPeers().isEmpty()) ? 1 : 2;
  }

  /** {@return the cost of an axis, each of whose lines is a ring inside every granule it meets} */
  public RingCost along(int[] shape, int axis) {
    RingCost cost = RingCost.NONE;
    if (shape[axis] == 1) {
      return cost;
    }
    for (int[] line : Shapes.lines(shape, axis)) {
      for (List<Integer> part : byGranule(Arrays.stream(line)).values()) {
        cost = cost.plus(RingCost.of(part.stream().mapToInt(i -> i).toArray(), this::hops));
      }
      long crossings = RingCost.of(line, (a, b) -> granules[a] == granules[b] ? 0 : 1).total();
      cost = cost.plus(new RingCost(0, 0, 0, 0, 0, crossings));
    }
    return cost;
  }

  /** The cost of every axis. */
  List<RingCost> alongEach(int[] shape) {
    List<RingCost> costs = new ArrayList<>();
    for (int axis = 0; axis < shape.length; axis++) {
      costs.add(along(shape, axis));
    }
    return costs;
  }

  private Map<Integer, List<Integer>> byGranule(IntStream positions) {
    return positions.boxed().collect(Collectors.groupingBy(this::granule));
  }
}
