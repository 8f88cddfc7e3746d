package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;

/**
 * Small gathers and scatters on a binomial tree. Node n's parent is n without its lowest set bit,
 * and its subtree is the nodes that follow it. The root is node 0, and the nodes of each host are
 * consecutive. So no block that belongs on the root's host ever leaves it.
 */
final class BinomialTree {
  private final Exchange exchange;
  private final HostLayout hosts;
  private final int rank;
  private final ScratchBuffer scratch;

  BinomialTree(Exchange exchange, HostLayout hosts, int rank, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.hosts = hosts;
    this.rank = rank;
    this.scratch = scratch;
  }

  void gather(Blocks in, Blocks out, int root) {
    int node = hosts.placeAfter(root, rank);
    int nodes = subtree(node);
    long bytes = in.length(0);
    MemorySegment held = scratch.get();
    Blocks.copy(in.memory(0), in.offset(0), held, 0, bytes);
    for (int step = 1; step < nodes; step *= 2) {
      exchange.receive(
          hosts.rankAfter(root, node + step), held, step * bytes, subtree(node + step) * bytes);
    }
    exchange.awaitAll();
    if (node > 0) {
      exchange.send(parent(root, node), held, 0, nodes * bytes);
      return;
    }
    for (int other = 0; other < nodes; other++) {
      int block = hosts.rankAfter(root, other);
      Blocks.copy(held, other * bytes, out.memory(block), out.offset(block), bytes);
    }
  }

  void scatter(Blocks in, Blocks out, int root) {
    int node = hosts.placeAfter(root, rank);
    int nodes = subtree(node);
    long bytes = out.length(0);
    MemorySegment held = scratch.get();
    if (node > 0) {
      exchange.receive(parent(root, node), held, 0, nodes * bytes);
      exchange.awaitReceived(parent(root, node), 0);
    } else {
      for (int other = 0; other < nodes; other++) {
        int block = hosts.rankAfter(root, other);
        Blocks.copy(in.memory(block), in.offset(block), held, other * bytes, bytes);
      }
    }
    for (int step = Integer.highestOneBit(nodes - 1); step > 0; step /= 2) {
      exchange.send(
          hosts.rankAfter(root, node + step), held, step * bytes, subtree(node + step) * bytes);
    }
    Blocks.copy(held, 0, out.memory(0), out.offset(0), bytes);
  }

  private int parent(int root, int node) {
    return hosts.rankAfter(root, node - Integer.lowestOneBit(node));
  }

  /** The number of nodes under a node, itself included. */
  private int subtree(int node) {
    return node == 0 ? hosts.ranks() : Math.min(Integer.lowestOneBit(node), hosts.ranks() - node);
  }
}
