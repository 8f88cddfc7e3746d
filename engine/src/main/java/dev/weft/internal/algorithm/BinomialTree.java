package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;

/**
 * Small gathers and scatters on a binomial tree. Ranks are numbered by their distance after the
 * root; node n's parent is n without its lowest set bit, and its subtree is the nodes that follow
 * it.
 */
final class BinomialTree {
  private final Exchange exchange;
  private final ScratchBuffer scratch;

  BinomialTree(Exchange exchange, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.scratch = scratch;
  }

  void gather(RankSubset ranks, Blocks in, Blocks out, int root) {
    int node = ranks.wrap(ranks.me() - root);
    int nodes = subtree(ranks, node);
    long bytes = in.length(0);
    MemorySegment held = scratch.get();
    Blocks.copy(in.memory(0), in.offset(0), held, 0, bytes);
    for (int step = 1; step < nodes; step *= 2) {
      exchange.receive(
          ranks.rank(ranks.me() + step), held, step * bytes, subtree(ranks, node + step) * bytes);
    }
    exchange.awaitAll();
    if (node > 0) {
      exchange.send(parent(ranks, node), held, 0, nodes * bytes);
      return;
    }
    for (int other = 0; other < nodes; other++) {
      int block = ranks.wrap(root + other);
      Blocks.copy(held, other * bytes, out.memory(block), out.offset(block), bytes);
    }
  }

  void scatter(RankSubset ranks, Blocks in, Blocks out, int root) {
    int node = ranks.wrap(ranks.me() - root);
    int nodes = subtree(ranks, node);
    long bytes = out.length(0);
    MemorySegment held = scratch.get();
    if (node > 0) {
      exchange.receive(parent(ranks, node), held, 0, nodes * bytes);
      exchange.awaitReceived(parent(ranks, node), 0);
    } else {
      for (int other = 0; other < nodes; other++) {
        int block = ranks.wrap(root + other);
        Blocks.copy(in.memory(block), in.offset(block), held, other * bytes, bytes);
      }
    }
    for (int step = Integer.highestOneBit(nodes - 1); step > 0; step /= 2) {
      exchange.send(
          ranks.rank(ranks.me() + step), held, step * bytes, subtree(ranks, node + step) * bytes);
    }
    Blocks.copy(held, 0, out.memory(0), out.offset(0), bytes);
  }

  private static int parent(RankSubset ranks, int myNode) {
    return ranks.rank(ranks.me() - Integer.lowestOneBit(myNode));
  }

  /** The number of nodes under a node, itself included. */
  private static int subtree(RankSubset ranks, int node) {
    return node == 0 ? ranks.size() : Math.min(Integer.lowestOneBit(node), ranks.size() - node);
  }
}
