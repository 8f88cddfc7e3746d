package dev.weft.internal.algorithm;

/**
 * The form of a tree that spans a group. One pattern joins the hosts, and another the ranks inside
 * each host.
 *
 * <p>A pattern is given by its radix. Node 0 is the root, and a node's parent is its number without
 * the lowest digit that is not zero. So radix 2 is a binomial tree, and a radix of at least the
 * number of nodes is a star. Radix 1 stands for a chain.
 */
enum TreeShape {
  BINOMIAL(2, 2),
  CHAIN(1, 1),
  /** With many hosts, a star of stars. */
  HOST_STAR(AlgorithmTable.MESH_RANKS, Integer.MAX_VALUE),
  /** What is reduced up to the last host is folded in the order of the hosts. */
  HOST_CHAIN_BACKWARDS(1, Integer.MAX_VALUE),
  /** The only shape that numbers the hosts forwards from the root's. */
  HOST_CHAIN_FORWARDS(1, Integer.MAX_VALUE),
  /** Every rank is a child of the root, wherever it is. */
  FLAT(Integer.MAX_VALUE, Integer.MAX_VALUE);

  private final int acrossHosts;
  private final int insideHost;

  TreeShape(int acrossHosts, int insideHost) {
    this.acrossHosts = acrossHosts;
    this.insideHost = insideHost;
  }

  /** What to add to a host's number to get that of the next node. */
  int direction() {
    return this == HOST_CHAIN_FORWARDS ? 1 : -1;
  }

  int parentHost(int node) {
    return parent(node, acrossHosts);
  }

  /** Whether a host other than the root's is the parent of no other. */
  boolean isLeafHost(int node, int hosts) {
    return node == hosts - 1 || parentHost(node + 1) != node;
  }

  /** Whether both patterns are stars, for so many hosts of so many ranks. */
  boolean isStar(int hosts, int ranksOnHost) {
    return hosts <= Math.max(2, acrossHosts) && ranksOnHost <= Math.max(2, insideHost);
  }

  int parentInsideHost(int node) {
    return parent(node, insideHost);
  }

  private static int parent(int node, int radix) {
    if (radix == 1) {
      return node - 1;
    }
    int unit = 1;
    while (node / unit % radix == 0) {
      unit *= radix;
    }
    return node - node / unit % radix * unit;
  }
}
