package dev.weft.internal.algorithm;

import java.util.Arrays;

/** This rank's place in one tree that spans the group. */
final class TreeNode {
  /** The parent of the root. */
  static final int NONE = -1;

  final int parent;

  /** In the order in which to serve them: those on other hosts first, then the larger subtrees. */
  final int[] children;

  /** In a reduction, the children whose partial results are wider than elements. */
  final int[] wideChildren;

  /** The other children and this rank, in rank order. */
  final RankSubset otherInputs;

  /** How many edges on the way to the root lie between hosts, and how many inside one. */
  private final int crossings;

  private final int localHops;

  /** Takes the parent of every rank, and whether partial results are wider than elements. */
  TreeNode(HostLayout hosts, int[] parents, int rank, boolean widens) {
    parent = parents[rank];
    int depth = 0;
    int local = 0;
    for (int node = rank; parents[node] != NONE; node = parents[node]) {
      depth++;
      local += hosts.hostOf(node) == hosts.hostOf(parents[node]) ? 1 : 0;
    }
    crossings = depth - local;
    localHops = local;

    // Plain loops, because a job's first call comes here, and streams are slow to start.
    int[] grandchildren = new int[parents.length];
    for (int above : parents) {
      if (above != NONE && parents[above] == rank) {
        grandchildren[above]++;
      }
    }
    long[] keys = new long[parents.length];
    int[] wide = new int[parents.length];
    int[] others = new int[parents.length];
    int childCount = 0;
    int wideCount = 0;
    int otherCount = 0;
    for (int other = 0; other < parents.length; other++) {
      if (parents[other] == rank) {
        long near = hosts.hostOf(other) == hosts.hostOf(rank) ? 1L << 62 : 0;
        long small = (long) (parents.length - grandchildren[other]) << Integer.SIZE;
        keys[childCount++] = near | small | Math.floorMod(other - rank, parents.length);
      }
      if (widens && grandchildren[other] > 0) {
        wide[wideCount++] = other;
      } else if (parents[other] == rank || other == rank) {
        others[otherCount++] = other;
      }
    }
    Arrays.sort(keys, 0, childCount);
    children = new int[childCount];
    for (int child = 0; child < childCount; child++) {
      children[child] = (rank + (int) keys[child]) % parents.length;
    }
    wideChildren = Arrays.copyOf(wide, wideCount);
    otherInputs = new RankSubset(Arrays.copyOf(others, otherCount), rank);
  }

  /** The rounds between this rank and the root, if an edge inside a host takes one. */
  int roundsFromRoot(int roundsBetweenHosts) {
    return crossings * roundsBetweenHosts + localHops;
  }
}
