package dev.weft.internal.mesh.report;

import dev.weft.internal.mesh.hops.Distances;
import dev.weft.topology.Device;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Where devices go on a page. Each z layer of a slice, or each host, is a framed block, in which x
 * runs right and y down. A chip's cores stand side by side.
 */
final class FloorPlan {
  static final int DEVICE_HEIGHT = 22;
  static final int CAPTION_HEIGHT = 20;

  private static final int GAP = 26;
  private static final int CORE_GAP = 10;
  private static final int PAGE_WIDTH = 1300;
  private static final int HOST_COLUMNS = 8;

  /** A rectangle, with its caption if it frames a block. */
  record Box(int x, int y, int width, int height, String caption) {
    int centreX() {
      return x + (width / 2);
    }

    int centreY() {
      return y + (height / 2);
    }
  }

  private record Place(int block, int column, int row) {}

  final List<Box> blocks = new ArrayList<>();
  final List<Box> chips = new ArrayList<>();
  final int width;
  final int height;

  private final Box[] devices;

  FloorPlan(List<Device> all, Distances distances) {
    Map<Place, List<Integer>> sites = new HashMap<>();
    List<String> captions =
        distances.hasChips() ? byChip(all, distances, sites) : byHost(all, distances, sites);
    int digits = all.stream().mapToInt(d -> Integer.toString(d.id()).length()).max().orElse(1);
    int deviceWidth = Math.max(DEVICE_HEIGHT, 10 + (7 * digits));
    int cores = sites.values().stream().mapToInt(List::size).max().orElse(1);
    int chipWidth = (cores * (deviceWidth + CORE_GAP)) - CORE_GAP;
    int columns = sites.keySet().stream().mapToInt(Place::column).max().orElse(0) + 1;
    int rows = sites.keySet().stream().mapToInt(Place::row).max().orElse(0) + 1;
    int blockWidth = Math.max(110, (columns * (chipWidth + GAP)) + GAP);
    int blockHeight = CAPTION_HEIGHT + (rows * (DEVICE_HEIGHT + GAP)) + (GAP / 2);
    int perRow = Math.clamp(PAGE_WIDTH / (blockWidth + GAP), 1, captions.size());
    // Each slice starts a row, so that its layers stay together.
    int layers =
        captions.size()
            / (int) IntStream.range(0, all.size()).map(distances::granule).distinct().count();
    if (layers > 1 && layers < captions.size()) {
      while (layers % perRow != 0) {
        perRow--;
      }
    }
    for (int block = 0; block < captions.size(); block++) {
      int x = block % perRow * (blockWidth + GAP);
      int y = block / perRow * (blockHeight + GAP);
      blocks.add(new Box(x, y, blockWidth, blockHeight, captions.get(block)));
    }
    width = (perRow * (blockWidth + GAP)) - GAP;
    height = blocks.getLast().y() + blockHeight;
    devices = new Box[all.size()];
    sites.forEach(
        (place, members) -> {
          Box block = blocks.get(place.block());
          int x = block.x() + GAP + (place.column() * (chipWidth + GAP));
          int y = block.y() + CAPTION_HEIGHT + (GAP / 2) + (place.row() * (DEVICE_HEIGHT + GAP));
          if (cores > 1) {
            chips.add(new Box(x - 4, y - 4, chipWidth + 8, DEVICE_HEIGHT + 8, ""));
          }
          for (int core = 0; core < members.size(); core++) {
            int position = members.get(core);
            String id = Integer.toString(all.get(position).id());
            devices[position] =
                new Box(x + (core * (deviceWidth + CORE_GAP)), y, deviceWidth, DEVICE_HEIGHT, id);
          }
        });
  }

  /** The box of the device at a row-major position of the mesh. */
  Box device(int position) {
    return devices[position];
  }

  /** Fills in the sites, and returns the blocks' captions. */
  private static List<String> byChip(
      List<Device> all, Distances distances, Map<Place, List<Integer>> sites) {
    IntUnaryOperator x = position -> all.get(position).coords().orElseThrow().get(0);
    IntUnaryOperator y = position -> all.get(position).coords().orElseThrow().get(1);
    IntUnaryOperator z = position -> all.get(position).coords().orElseThrow().get(2);
    Map<Integer, Integer> columns = numbered(all.size(), x);
    Map<Integer, Integer> rows = numbered(all.size(), y);
    boolean layered = numbered(all.size(), z).size() > 1;
    List<String> captions = new ArrayList<>();
    Comparator<Integer> order =
        Comparator.comparingInt(distances::granule)
            .thenComparingInt(z::applyAsInt)
            .thenComparingInt(position -> all.get(position).coreOnChip().orElse(0));
    for (int position : IntStream.range(0, all.size()).boxed().sorted(order).toList()) {
      String layer = layered ? ", z = " + z.applyAsInt(position) : "";
      startBlock(captions, "slice " + distances.granule(position) + layer);
      int column = columns.getOrDefault(x.applyAsInt(position), 0);
      Place place =
          new Place(captions.size() - 1, column, rows.getOrDefault(y.applyAsInt(position), 0));
      sites.computeIfAbsent(place, _ -> new ArrayList<>()).add(position);
    }
    return captions;
  }

  private static List<String> byHost(
      List<Device> all, Distances distances, Map<Place, List<Integer>> sites) {
    String noun = all.getFirst().platform().equals("tpu") ? "slice " : "process ";
    List<String> captions = new ArrayList<>();
    Comparator<Integer> order =
        Comparator.comparingInt(distances::granule).thenComparingInt(p -> all.get(p).id());
    int next = 0;
    for (int position : IntStream.range(0, all.size()).boxed().sorted(order).toList()) {
      next = startBlock(captions, noun + distances.granule(position)) ? 0 : next + 1;
      sites.put(
          new Place(captions.size() - 1, next % HOST_COLUMNS, next / HOST_COLUMNS),
          List.of(position));
    }
    return captions;
  }

  private static boolean startBlock(List<String> captions, String caption) {
    return (captions.isEmpty() || !captions.getLast().equals(caption)) && captions.add(caption);
  }

  /** Numbers the values that occur, so that an offset or a stray chip leaves no empty space. */
  private static Map<Integer, Integer> numbered(int count, IntUnaryOperator value) {
    Map<Integer, Integer> numbers = new TreeMap<>();
    IntStream.range(0, count)
        .map(value)
        .distinct()
        .sorted()
        .forEachOrdered(v -> numbers.put(v, numbers.size()));
    return numbers;
  }
}
