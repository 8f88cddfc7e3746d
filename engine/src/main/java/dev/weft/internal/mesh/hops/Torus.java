package dev.weft.internal.mesh.hops;

import java.util.Arrays;
import java.util.Set;

/** The links of one TPU slice: a grid, some of whose axes wrap round. Twists are not modelled. */
final class Torus {
  private static final Set<String> FLAT_KINDS =
      Set.of("TPU v2", "TPU v3", "TPU v4 lite", "TPU v5e", "TPU v5 lite", "TPU v6e", "TPU v6 lite");

  /** The extent of x, y and z where the axis wraps, and 0 where it does not. */
  private final long[] periods = new long[3];

  Torus(String kind, long[] extents) {
    boolean wholeCubes = Arrays.stream(extents).allMatch(extent -> extent % 4 == 0);
    int podSide = kind.equals("TPU v3") ? 32 : 16;
    for (int axis = 0; axis < periods.length; axis++) {
      boolean wraps = FLAT_KINDS.contains(kind) ? extents[axis] == podSide : wholeCubes;
      periods[axis] = wraps ? extents[axis] : 0;
    }
  }

  /** The links on the shortest way between two chips, given by x, y and z. */
  int hops(int[] from, int[] to) {
    long hops = 0;
    for (int axis = 0; axis < periods.length; axis++) {
      long direct = Math.abs((long) from[axis] - to[axis]);
      hops += periods[axis] == 0 ? direct : Math.min(direct, periods[axis] - direct);
    }
    return Math.clamp(hops, 0, Integer.MAX_VALUE);
  }
}
