package dev.weft.internal.control;

import java.util.Set;
import java.util.TreeSet;

/** Which members keep standing connections, over which news spreads in O(log N) hops. */
public final class NeighbourGraph {
  /** Up to this size everyone watches everyone. */
  private static final int COMPLETE = 9;

  private NeighbourGraph() {}

  /** The positions a power of two away in either direction. The relation is symmetric. */
  public static Set<Integer> neighbours(int position, int size) {
    Set<Integer> neighbours = new TreeSet<>();
    for (int step = 1; step < size; step = size <= COMPLETE ? step + 1 : 2 * step) {
      neighbours.add((position + step) % size);
      neighbours.add((position - step + size) % size);
    }
    return neighbours;
  }
}
