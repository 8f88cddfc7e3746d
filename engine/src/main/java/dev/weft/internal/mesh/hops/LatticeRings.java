package dev.weft.internal.mesh.hops;

import dev.weft.internal.mesh.layout.Shapes;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Short rings through evenly spaced cells of a box. Cells are numbered in row-major order, so a
 * path over some dimensions and a path over the others combine by addition. Sets of dimensions are
 * bit masks.
 */
final class LatticeRings {
  /** An order of the cells, and its cost. */
  static final class Ring {
    final int[] order;
    final RingCost cost;

    private Ring(int[] order, RingCost cost) {
      this.order = order;
      this.cost = cost;
    }
  }

  private final int[] counts;
  private final Torus torus;
  private final int[][] positions;
  private final Map<Integer, List<Ring>> known = new HashMap<>();

  private LatticeRings(int[] counts, int[] spacing, Torus torus) {
    this.counts = counts;
    this.torus = torus;
    positions = new int[Shapes.size(counts)][];
    for (int cell = 0; cell < positions.length; cell++) {
      int[] index = Shapes.index(counts, cell);
      Arrays.setAll(index, dimension -> index[dimension] * spacing[dimension]);
      positions[cell] = index;
    }
  }

  /** The rings that no other candidate beats on every measure, the cheapest first. */
  static List<Ring> best(int[] counts, int[] spacing, Torus torus) {
    int dimensions = 0;
    for (int dimension = 0; dimension < counts.length; dimension++) {
      dimensions |= counts[dimension] > 1 ? 1 << dimension : 0;
    }
    return new LatticeRings(counts, spacing, torus).rings(dimensions);
  }

  private List<Ring> rings(int dimensions) {
    List<Ring> rings = known.get(dimensions);
    if (rings == null) {
      rings = unbeaten(candidates(dimensions));
      known.put(dimensions, rings);
    }
    return rings;
  }

  private List<Ring> candidates(int dimensions) {
    List<Ring> candidates = new ArrayList<>();
    if (Integer.bitCount(dimensions) <= 1) {
      int[] line = paths(dimensions).getFirst();
      return List.of(measured(line), measured(folded(line)));
    }
    for (int part = (dimensions - 1) & dimensions; part > 0; part = (part - 1) & dimensions) {
      List<int[]> outers = new ArrayList<>(paths(dimensions & ~part));
      rings(dimensions & ~part).forEach(ring -> outers.add(ring.order));
      for (int[] inner : paths(part)) {
        for (int[] outer : outers) {
          candidates.add(measured(snake(inner, outer)));
          candidates.add(measured(comb(inner, outer, false)));
          if (outer.length % 2 == 1) {
            candidates.add(measured(comb(inner, outer, true)));
          }
        }
      }
    }
    return candidates;
  }

  private static List<Ring> unbeaten(List<Ring> candidates) {
    List<Ring> kept = new ArrayList<>();
    for (Ring ring :
        candidates.stream()
            .sorted(Comparator.comparing(r -> r.cost, RingCost.CHEAPEST_FIRST))
            .toList()) {
      if (kept.stream().noneMatch(other -> other.cost.isWithin(ring.cost, true))) {
        kept.add(ring);
      }
    }
    return kept;
  }

  /** The snakes through the dimensions, one for each order of nesting them. */
  private List<int[]> paths(int dimensions) {
    if (dimensions == 0) {
      return List.of(new int[1]);
    }
    List<int[]> paths = new ArrayList<>();
    for (int dimension = 0; dimension < counts.length; dimension++) {
      if ((dimensions & (1 << dimension)) != 0) {
        int stride = Shapes.stride(counts, dimension);
        int[] line = IntStream.range(0, counts[dimension]).map(i -> i * stride).toArray();
        paths(dimensions & ~(1 << dimension)).forEach(inner -> paths.add(snake(inner, line)));
      }
    }
    return paths;
  }

  /** Out on the even cells and back on the odd, which spreads the way back over all the steps. */
  private static int[] folded(int[] line) {
    int[] ring = new int[line.length];
    for (int i = 0; i < line.length; i++) {
      ring[i % 2 == 0 ? i / 2 : line.length - 1 - (i / 2)] = line[i];
    }
    return ring;
  }

  /** Row by row, every other row backwards. */
  private static int[] snake(int[] columns, int[] rows) {
    int[] path = new int[columns.length * rows.length];
    int next = 0;
    for (int row = 0; row < rows.length; row++) {
      for (int i = 0; i < columns.length; i++) {
        path[next++] = rows[row] + columns[row % 2 == 0 ? i : columns.length - 1 - i];
      }
    }
    return path;
  }

  /**
   * A snake that keeps the first column free as its way back. With an odd number of rows it would
   * end on the far side, unless it takes the last two rows together in a zigzag.
   */
  private static int[] comb(int[] columns, int[] rows, boolean zigzag) {
    int[] teeth = Arrays.copyOfRange(columns, 1, columns.length);
    int plainRows = zigzag ? rows.length - 2 : rows.length;
    IntStream ring =
        IntStream.concat(
            IntStream.of(rows[0] + columns[0]),
            Arrays.stream(snake(teeth, Arrays.copyOf(rows, plainRows))));
    if (zigzag) {
      int[] lastTwo = Arrays.copyOfRange(rows, plainRows, rows.length);
      int[] homeward =
          IntStream.range(0, teeth.length).map(i -> teeth[teeth.length - 1 - i]).toArray();
      ring = IntStream.concat(ring, Arrays.stream(snake(lastTwo, homeward)));
    }
    IntStream back = IntStream.range(1, rows.length).map(i -> rows[rows.length - i] + columns[0]);
    return IntStream.concat(ring, back).toArray();
  }

  /** Turns a ring so that its longest step closes it: a ring that leaves a slice skips that one. */
  private Ring measured(int[] ring) {
    int start = 0;
    int longest = hops(ring[ring.length - 1], ring[0]);
    for (int i = 1; i < ring.length; i++) {
      int step = hops(ring[i - 1], ring[i]);
      if (step > longest) {
        longest = step;
        start = i;
      }
    }
    int[] turned = new int[ring.length];
    System.arraycopy(ring, start, turned, 0, ring.length - start);
    System.arraycopy(ring, 0, turned, ring.length - start, start);
    return new Ring(turned, RingCost.of(turned, this::hops));
  }

  private int hops(int from, int to) {
    return torus.hops(positions[from], positions[to]);
  }
}
