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

  /** The child on another host if there is exactly one, and otherwise {@link #NONE}. */
  final int soleRemoteChild;

  /** This rank and its children on the same host, in rank order. */
  final RankSubset localInputs;

  /** How many edges on the way to the root lie between hosts, and how many inside one. */
  private final int crossings;

  private final int localHops;

  /**
   * Takes every rank's parent and number of children, which it does not keep, and whether partial
   * results are wider than elements.
   */
  TreeNode(HostLayout hosts, int[] parents, int[] childCounts, int rank, boolean widens) {
    parent = parents[rank];
    int depth = 0;
    int local = 0;
    for (int node = rank; parents[node] != NONE; node = parents[node]) {
      depth++;
      local += hosts.hostOf(node) == hosts.hostOf(parents[node]) ? 1 : 0;
    }
    crossings = depth - local;
    localHops = local;

    children = orderedChildren(hosts, parents, childCounts, rank);
    // Plain loops, because a job's first call comes here, and streams are slow to start.
    int[] inputs = Arrays.copyOf(children, children.length + 1);
    inputs[children.length] = rank;
    Arrays.sort(inputs);
    int[] wide = new int[inputs.length];
    int[] others = new int[inputs.length];
    int[] near = new int[inputs.length];
    int wideCount = 0;
    int otherCount = 0;
    int nearCount = 0;
    for (int input : inputs) {
      if (widens && input != rank && childCounts[input] > 0) {
        wide[wideCount++] = input;
      } else {
        others[otherCount++] = input;
      }
      if (hosts.hostOf(input) == hosts.hostOf(rank)) {
        near[nearCount++] = input;
      }
    }
    wideChildren = Arrays.copyOf(wide, wideCount);
    otherInputs = new RankSubset(Arrays.copyOf(others, otherCount), rank);
    localInputs = new RankSubset(Arrays.copyOf(near, nearCount), rank);
    soleRemoteChild = nearCount == inputs.length - 1 ? children[0] : NONE;
  }

  private static int[] orderedChildren(
      HostLayout hosts, int[] parents, int[] childCounts, int rank) {
    long[] keys = new long[childCounts[rank]];
    int found = 0;
    for (int other = 0; found < keys.length; other++) {
      if (parents[other] == rank) {
        long near = hosts.hostOf(other) == hosts.hostOf(rank) ? 1L << 62 : 0;
        long small = (long) (parents.length - childCounts[other]) << Integer.SIZE;
        keys[found++] = near | small | Math.floorMod(other - rank, parents.length);
      }
    }
    Arrays.sort(keys);
    int[] children = new int[keys.length];
    for (int child = 0; child < children.length; child++) {
      children[child] = (rank + (int) keys[child]) % parents.length;
    }
    return children;
  }

  /** The rounds between this rank and the root, if an edge inside a host takes one. */
  int roundsFromRoot(int roundsBetweenHosts) {
    return crossings * roundsBetweenHosts + localHops;
  }
}
