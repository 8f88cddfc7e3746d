package dev.weft.mesh;

import dev.weft.Group;
import dev.weft.internal.mesh.hops.Distances;
import dev.weft.internal.mesh.hops.FewestHops;
import dev.weft.internal.mesh.hops.RingCost;
import dev.weft.internal.mesh.layout.Arrangement;
import dev.weft.internal.mesh.layout.Arranger;
import dev.weft.internal.mesh.layout.Refinement;
import dev.weft.internal.mesh.layout.Shapes;
import dev.weft.internal.text.Printable;
import dev.weft.topology.Device;
import dev.weft.topology.Topology;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Devices arranged in a grid with named axes, so that the later axes use the closer links. It is
 * immutable, and holds nothing that needs closing.
 *
 * {@snippet :
 * DeviceMesh mesh = DeviceMesh.of(world, MeshShape.parse("data=-1, model=4"));
 * try (Group model = mesh.group(world, "model")) {
 *   model.allReduce(activations, DType.F32, ReduceOp.SUM);
 * }
 * }
 *
 * <p>Each rank drives one device. In a mesh made from a topology, rank r has the r-th device in
 * order of process index and then id, which is how launchers number ranks host by host. A bad
 * argument is an {@link IllegalArgumentException}.
 */
public final class DeviceMesh {
  private static final Comparator<Device> BY_ID = Comparator.comparingInt(Device::id);
  private static final Comparator<Device> HOST_BY_HOST =
      Comparator.<Device>comparingInt(device -> device.processIndex().orElse(0))
          .thenComparing(BY_ID);

  private final Arrangement arrangement;
  private final int[] shape;
  private final List<String> names;
  private final Comparator<Device> rankOrder;

  /** Each rank's row-major position; made on first use, since only jobs need it. */
  private volatile List<Integer> positions = List.of();

  private DeviceMesh(Arrangement arrangement, MeshShape request, Comparator<Device> rankOrder) {
    this.arrangement = arrangement;
    this.rankOrder = rankOrder;
    shape = arrangement.shape().stream().mapToInt(Integer::intValue).toArray();
    names =
        request.request().names().isEmpty()
            ? IntStream.range(0, shape.length).mapToObj(axis -> "axis" + axis).toList()
            : request.request().names();
  }

  /**
   * Arranges devices in the {@linkplain Layout#REFERENCE reference layout}.
   *
   * @param topology the devices
   * @param shape the axes
   * @return the mesh
   * @throws IllegalArgumentException with the numbers that disagree, and a shape that would work
   */
  public static DeviceMesh of(Topology topology, MeshShape shape) {
    return of(topology, shape, Layout.REFERENCE);
  }

  /**
   * Arranges devices.
   *
   * @param topology the devices
   * @param shape the axes
   * @param layout how to place the devices
   * @return the mesh
   * @throws IllegalArgumentException with the numbers that disagree, and a shape that would work
   */
  public static DeviceMesh of(Topology topology, MeshShape shape, Layout layout) {
    Refinement refinement =
        switch (layout) {
          case REFERENCE -> Refinement.NONE;
          case FEWEST_HOPS -> FewestHops::refine;
        };
    Arrangement arrangement = Arranger.arrange(topology.devices(), shape.request(), refinement);
    for (String warning : arrangement.warnings()) {
      System.getLogger(DeviceMesh.class.getName()).log(Level.WARNING, Printable.of(warning));
    }
    return new DeviceMesh(arrangement, shape, HOST_BY_HOST);
  }

  /**
   * Arranges a running job's ranks host by host, so that the last axes stay inside a host. Each
   * rank becomes a CPU device whose id is the rank and whose process is the host. The call is
   * local.
   *
   * @param world the ranks
   * @param shape the axes; a hybrid shape needs the same number of ranks on every host
   * @return the mesh
   * @throws IllegalArgumentException with the numbers that disagree, and a shape that would work
   */
  public static DeviceMesh of(Group world, MeshShape shape) {
    List<Integer> hosts = world.hosts();
    List<Device> ranks = new ArrayList<>();
    for (int rank = 0; rank < hosts.size(); rank++) {
      ranks.add(Device.builder(rank, "cpu", "cpu").processIndex(hosts.get(rank)).build());
    }
    return new DeviceMesh(Arranger.arrangeRanks(ranks, shape.request()), shape, BY_ID);
  }

  /** {@return the size of each axis, with any -1 resolved} */
  public List<Integer> shape() {
    return arrangement.shape();
  }

  /** {@return the name of each axis} */
  public List<String> axisNames() {
    return names;
  }

  /** {@return the number of devices} */
  public int size() {
    return devices().size();
  }

  /**
   * {@return the size of one axis}
   *
   * @param axis the axis's name
   */
  public int size(String axis) {
    return shape[axisNumber(axis)];
  }

  /** {@return the devices in row-major order, in which the last axis varies fastest} */
  public List<Device> devices() {
    return arrangement.devices();
  }

  /** {@return the ids of {@link #devices()}} */
  public List<Integer> deviceIds() {
    return devices().stream().map(Device::id).toList();
  }

  /**
   * {@return the device that a rank drives}
   *
   * @param rank from 0 to {@link #size()} - 1
   */
  public Device device(int rank) {
    return devices().get(position(rank));
  }

  /**
   * {@return a rank's index on each axis}
   *
   * @param rank from 0 to {@link #size()} - 1
   */
  public List<Integer> coordinates(int rank) {
    return Arrays.stream(Shapes.index(shape, position(rank))).boxed().toList();
  }

  /**
   * {@return a rank's index on one axis, which is its rank in that axis's group}
   *
   * @param rank from 0 to {@link #size()} - 1
   * @param axis the axis's name
   */
  public int coordinate(int rank, String axis) {
    return coordinates(rank).get(axisNumber(axis));
  }

  /**
   * {@return the rank at some coordinates}
   *
   * @param coordinates an index on each axis
   */
  public int rankAt(int... coordinates) {
    boolean inside = coordinates.length == shape.length;
    int position = 0;
    for (int axis = 0; inside && axis < shape.length; axis++) {
      inside = coordinates[axis] >= 0 && coordinates[axis] < shape[axis];
      position = (position * shape[axis]) + coordinates[axis];
    }
    if (!inside) {
      throw new IllegalArgumentException(Arrays.toString(coordinates) + " is outside " + this);
    }
    return positions().indexOf(position);
  }

  /**
   * Makes the group of the ranks that differ from this one only along the given axes. Its ranks run
   * in row-major order of those axes as they are named here. Every rank of {@code world} must call
   * this, on an equal mesh and with the same axes; if they differ, all of them throw.
   *
   * @param world a group with one rank for each device
   * @param axes the names of one or more axes
   * @return the new group, which the caller closes
   */
  public Group group(Group world, String... axes) {
    if (world.size() != size()) {
      throw new IllegalArgumentException(
          this
              + " needs one rank for each of its "
              + size()
              + " devices, but the group has "
              + world.size());
    }
    int[] along = Arrays.stream(axes).mapToInt(this::axisNumber).distinct().toArray();
    if (along.length == 0 || along.length < axes.length) {
      throw new IllegalArgumentException(
          "name one or more of the axes " + names + ", each once, not " + Arrays.toString(axes));
    }
    String placement = Integer.toHexString(positions().hashCode());
    MeshConsistency.require(
        world, Arrays.toString(axes) + " of " + this + " (order " + placement + ")");
    int color = position(world.rank());
    int[] index = Shapes.index(shape, color);
    int key = 0;
    for (int axis : along) {
      color -= index[axis] * Shapes.stride(shape, axis);
      key = (key * shape[axis]) + index[axis];
    }
    return Objects.requireNonNull(world.split(color, key));
  }

  /** {@return how far each axis's rings travel, in the order of the axes} */
  public List<AxisHops> hops() {
    Distances distances = new Distances(devices());
    List<AxisHops> hops = new ArrayList<>();
    for (int axis = 0; axis < shape.length; axis++) {
      RingCost cost = distances.along(shape, axis);
      hops.add(
          new AxisHops(
              names.get(axis), cost.longest(), cost.total(), cost.steps(), cost.crossings()));
    }
    return List.copyOf(hops);
  }

  @Override
  public String toString() {
    return IntStream.range(0, shape.length)
        .mapToObj(axis -> names.get(axis) + "=" + shape[axis])
        .collect(Collectors.joining(", ", "mesh(", ")"));
  }

  private int axisNumber(String axis) {
    int number = names.indexOf(axis);
    if (number < 0) {
      throw new IllegalArgumentException("no axis is named \"" + axis + "\"; there are " + names);
    }
    return number;
  }

  private int position(int rank) {
    if (rank < 0 || rank >= size()) {
      throw new IllegalArgumentException(
          "rank " + rank + " is outside " + this + ", whose ranks run from 0 to " + (size() - 1));
    }
    return positions().get(rank);
  }

  private List<Integer> positions() {
    if (positions.isEmpty()) {
      Comparator<Integer> byRank = Comparator.comparing(devices()::get, rankOrder);
      positions = IntStream.range(0, size()).boxed().sorted(byRank).toList();
    }
    return positions;
  }
}
