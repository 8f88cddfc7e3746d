package dev.weft.internal.algorithm;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Builds the trees that span a group, and keeps this rank's place in each.
 *
 * <p>A tree enters each host through one rank, the host's <em>gateway</em>. That is the rank at the
 * root's own position, so trees with different roots spread their work over a host's ranks.
 */
final class SpanningTrees {
  /** Partial results are 1, 2 or 4 times as long as elements. */
  private static final int SCALES = 3;

  private final HostLayout hosts;
  private final int rank;

  /** The whole of the tree that is being built. Only this rank's node of it takes new memory. */
  private final int[] parents;

  private final int[] childCounts;

  /** By shape and scale, and then by root. */
  private final @Nullable TreeNode[] @Nullable [] nodes =
      new TreeNode[TreeShape.values().length * SCALES][];

  SpanningTrees(HostLayout hosts, int rank) {
    this.hosts = hosts;
    this.rank = rank;
    parents = new int[hosts.ranks()];
    childCounts = new int[hosts.ranks()];
  }

  /** The scale is that of the partial results that travel up the tree, or 1 if there are none. */
  TreeNode node(TreeShape shape, int root, int scale) {
    int kind = shape.ordinal() * SCALES + Integer.numberOfTrailingZeros(scale);
    @Nullable TreeNode[] byRoot = nodes[kind];
    if (byRoot == null) {
      byRoot = new TreeNode[hosts.ranks()];
      nodes[kind] = byRoot;
    }
    TreeNode node = byRoot[root];
    if (node == null) {
      Arrays.fill(childCounts, 0);
      for (int other = 0; other < parents.length; other++) {
        parents[other] = other == root ? TreeNode.NONE : parentOf(other, shape, root, scale);
        if (other != root) {
          childCounts[parents[other]]++;
        }
      }
      node = new TreeNode(hosts, parents, childCounts, rank, scale > 1);
      byRoot[root] = node;
    }
    return node;
  }

  /** Whether every rank is a child of the root, whichever that is. */
  boolean isFlat(TreeShape shape, int scale) {
    return shape == TreeShape.FLAT
        || (hosts.largestSize() <= scale && shape.isStar(hosts.count(), hosts.largestSize()));
  }

  private int parentOf(int child, TreeShape shape, int root, int scale) {
    if (shape == TreeShape.FLAT) {
      return root;
    }
    int host = hosts.hostOf(child);
    int gateway = hosts.positionOf(root);
    int across = Math.floorMod(shape.direction() * (host - hosts.hostOf(root)), hosts.count());
    int inside = Math.floorMod(hosts.positionOf(child) - gateway, hosts.size(host));
    // The elements of so few ranks are no longer than their partial result would be.
    boolean skipsGateway = hosts.size(host) <= scale && shape.isLeafHost(across, hosts.count());
    if (across > 0 && (inside == 0 || skipsGateway)) {
      int above = hosts.hostOf(root) + shape.direction() * shape.parentHost(across);
      return hosts.member(Math.floorMod(above, hosts.count()), gateway);
    }
    return hosts.member(host, gateway + shape.parentInsideHost(inside));
  }
}
