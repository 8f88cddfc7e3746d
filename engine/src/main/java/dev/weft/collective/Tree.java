package dev.weft.collective;

import java.lang.foreign.MemorySegment;

/**
 * Small rooted collectives on a binomial tree. Ranks are numbered by their distance after the root;
 * node n's parent is n without its lowest set bit, and its subtree is the nodes that follow it.
 */
final class Tree {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Scratch scratch;

  Tree(Exchange exchange, Reducer reducer, Scratch scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void broadcast(Team team, Blocks data, int root) {
    int node = team.wrap(team.me() - root);
    if (node > 0) {
      exchange.receive(parent(team, node), data, 0);
      exchange.awaitReceived(parent(team, node), 0);
    }
    for (int step = Integer.highestOneBit(subtree(team, node) - 1); step > 0; step /= 2) {
      exchange.send(team.rank(team.me() + step), data, 0);
    }
  }

  /** Leaves send their elements, and the other nodes partial results. */
  void reduce(Team team, Blocks in, Blocks out, int root, int divisor) {
    int node = team.wrap(team.me() - root);
    int nodes = subtree(team, node);
    long bytes = in.length(0);
    MemorySegment partial = in.memory(0);
    long offset = in.offset(0);
    for (int step = 1; step < nodes; step *= 2) {
      boolean last = node == 0 && 2 * step >= nodes;
      boolean fitsOut = last || (node == 0 && reducer.partialScale() == 1);
      MemorySegment target = fitsOut ? out.memory(0) : scratch.get();
      long targetOffset = fitsOut ? out.offset(0) : 0;
      reducer
          .withPartials(subtree(team, node + step) > 1, step > 1, !last)
          .foldPeer(
              team.rank(team.me() + step),
              false,
              partial,
              offset,
              target,
              targetOffset,
              bytes,
              last ? divisor : Reducer.PARTIAL);
      partial = target;
      offset = targetOffset;
    }
    if (node > 0) {
      int scale = nodes > 1 ? reducer.partialScale() : 1;
      exchange.send(parent(team, node), partial, offset, bytes * scale);
    }
  }

  void gather(Team team, Blocks in, Blocks out, int root) {
    int node = team.wrap(team.me() - root);
    int nodes = subtree(team, node);
    long bytes = in.length(0);
    MemorySegment held = scratch.get();
    Blocks.copy(in.memory(0), in.offset(0), held, 0, bytes);
    for (int step = 1; step < nodes; step *= 2) {
      exchange.receive(
          team.rank(team.me() + step), held, step * bytes, subtree(team, node + step) * bytes);
    }
    exchange.awaitAll();
    if (node > 0) {
      exchange.send(parent(team, node), held, 0, nodes * bytes);
      return;
    }
    for (int other = 0; other < nodes; other++) {
      int block = team.wrap(root + other);
      Blocks.copy(held, other * bytes, out.memory(block), out.offset(block), bytes);
    }
  }

  void scatter(Team team, Blocks in, Blocks out, int root) {
    int node = team.wrap(team.me() - root);
    int nodes = subtree(team, node);
    long bytes = out.length(0);
    MemorySegment held = scratch.get();
    if (node > 0) {
      exchange.receive(parent(team, node), held, 0, nodes * bytes);
      exchange.awaitReceived(parent(team, node), 0);
    } else {
      for (int other = 0; other < nodes; other++) {
        int block = team.wrap(root + other);
        Blocks.copy(in.memory(block), in.offset(block), held, other * bytes, bytes);
      }
    }
    for (int step = Integer.highestOneBit(nodes - 1); step > 0; step /= 2) {
      exchange.send(
          team.rank(team.me() + step), held, step * bytes, subtree(team, node + step) * bytes);
    }
    Blocks.copy(held, 0, out.memory(0), out.offset(0), bytes);
  }

  private static int parent(Team team, int myNode) {
    return team.rank(team.me() - Integer.lowestOneBit(myNode));
  }

  /** The number of nodes under a node, itself included. */
  private static int subtree(Team team, int node) {
    return node == 0 ? team.size() : Math.min(Integer.lowestOneBit(node), team.size() - node);
  }
}
