package dev.weft.collective;

/**
 * Runs one slice of a collective that only moves bytes, with the algorithm that the table picks.
 */
final class Moves {
  private final Toolkit tools;
  private final Team all;

  Moves(Toolkit tools) {
    this.tools = tools;
    this.all = tools.all;
  }

  void barrier() {
    switch (tools.table.barrier()) {
      case RING -> tools.ring.barrier(all);
      case BRUCK -> tools.bruck.barrier(all);
      default -> tools.direct.barrier(all);
    }
  }

  void allGather(Blocks in, Blocks out) {
    switch (tools.table.allGather(out.totalLength())) {
      case RING -> {
        tools.greetNeighbours();
        tools.ring.allGather(tools.byIsland(), in, out);
      }
      case BRUCK -> tools.bruck.allGather(all, in, out);
      default -> tools.direct.allGather(all, in, out);
    }
  }

  void broadcast(Blocks data, int root) {
    Algorithm algorithm = tools.table.broadcast(data.length(0));
    if (algorithm != Algorithm.WINDOW) {
      tools.greetNeighbours();
    } else if (tools.windows().broadcast(data, root)) {
      return;
    }
    switch (algorithm) {
      case TREE -> tools.tree.broadcast(tools.byIsland(), data, tools.byIsland().positionOf(root));
      case CHAIN ->
          tools.chain.broadcast(tools.byIsland(), data, tools.byIsland().positionOf(root));
      default -> tools.direct.broadcast(all, data, root);
    }
  }

  void gather(Blocks in, Blocks out, int root) {
    tools.greetNeighbours();
    switch (tools.table.gatherOrScatter(in.length(0))) {
      case RING -> tools.relay.gather(all, in, out, root);
      case TREE -> tools.tree.gather(all, in, out, root);
      default -> tools.direct.gather(all, in, out, root);
    }
  }

  void scatter(Blocks in, Blocks out, int root) {
    tools.greetNeighbours();
    switch (tools.table.gatherOrScatter(out.length(0))) {
      case RING -> tools.relay.scatter(all, in, out, root);
      case TREE -> tools.tree.scatter(all, in, out, root);
      default -> tools.direct.scatter(all, in, out, root);
    }
  }

  void allToAll(Blocks in, Blocks out, Relay.Lengths lengths) {
    if (tools.table.allToAll() == Algorithm.RING) {
      tools.greetNeighbours();
      tools.relay.allToAll(all, in, out, lengths);
    } else {
      tools.direct.allToAll(all, in, out);
    }
  }
}
