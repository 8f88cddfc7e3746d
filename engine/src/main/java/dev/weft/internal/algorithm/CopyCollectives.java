package dev.weft.internal.algorithm;

/**
 * Runs one slice of a collective that only moves bytes, with the algorithm that the table picks.
 */
final class CopyCollectives {
  private final AlgorithmContext context;
  private final RankSubset all;

  CopyCollectives(AlgorithmContext context) {
    this.context = context;
    this.all = context.all;
  }

  void barrier() {
    switch (context.table.barrier()) {
      case RING -> context.ring.barrier(all);
      case BRUCK -> context.bruck.barrier(all, context.table.barrierRadix());
      default -> context.direct.barrier(all);
    }
  }

  void allGather(Blocks in, Blocks out) {
    if (context.table.stagesGather(out.totalLength()) && context.hasStages()) {
      context.manyRanks().gather(in, out, ManyRankCollectives.EVERYONE);
      return;
    }
    Algorithm algorithm = context.table.allGather(out);
    switch (algorithm) {
      case HOST_STARS, HOST_CHAINS -> {
        context.signalNeighbours();
        context.trees().allGather(algorithm, in, out);
      }
      case RING -> context.ring.allGather(all, in, out);
      case BRUCK -> context.bruck.allGather(all, in, out);
      default -> {
        context.direct.allGather(all, in, out);
        overlapBetweenHosts();
      }
    }
  }

  void broadcast(Blocks data, int root) {
    if (context.table.stagesBroadcast(data.length(0)) && context.hasStages()) {
      context.manyRanks().broadcast(data, root);
      return;
    }
    Algorithm algorithm = context.table.broadcast(data.length(0));
    if (algorithm != Algorithm.WINDOW) {
      context.signalNeighbours();
    } else if (context.zeroCopy().broadcast(data, root)) {
      return;
    } else if (context.table.stagesBroadcastWithoutWindows(data.length(0)) && context.hasStages()) {
      context.manyRanks().broadcast(data, root);
      return;
    }
    switch (algorithm) {
      case TREE, CHAIN -> context.trees().broadcast(algorithm, data, root);
      default -> context.direct.broadcast(all, data, root);
    }
  }

  void gather(Blocks in, Blocks out, int root) {
    if (context.table.stagesGather(in.length(0) * all.size()) && context.hasStages()) {
      context.manyRanks().gather(in, out, root);
      return;
    }
    context.signalNeighbours();
    switch (context.table.gatherOrScatter(in.length(0))) {
      case RING -> context.relay.gather(all, in, out, root);
      case TREE -> context.tree.gather(in, out, root);
      default -> context.direct.gather(all, in, out, root);
    }
  }

  void scatter(Blocks in, Blocks out, int root) {
    if (context.table.stagesGather(out.length(0) * all.size()) && context.hasStages()) {
      context.manyRanks().scatter(in, out, root, out.length(0));
      return;
    }
    context.signalNeighbours();
    switch (context.table.gatherOrScatter(out.length(0))) {
      case RING -> context.relay.scatter(all, in, out, root);
      case TREE -> context.tree.scatter(in, out, root);
      default -> context.direct.scatter(all, in, out, root);
    }
  }

  void allToAll(Blocks in, Blocks out, RingRelay.Lengths lengths) {
    if (context.table.hasManyOnOneHost() && context.hasStages()) {
      context.manyRanks().scatter(in, out, ManyRankCollectives.EVERYONE, lengths.longest());
      return;
    }
    switch (context.table.allToAll(lengths.areEven(), lengths.longest())) {
      case RING -> {
        context.signalNeighbours();
        context.relay.allToAll(all, in, out, lengths);
      }
      case PAIRWISE -> {
        context.direct.pairwiseAllToAll(all, in, out);
        overlapBetweenHosts();
      }
      default -> {
        context.direct.allToAll(all, in, out);
        overlapBetweenHosts();
      }
    }
  }

  /** On one host there is no link to keep busy. */
  private void overlapBetweenHosts() {
    if (!context.topology.sharesMemory()) {
      context.exchange.allowOverlap();
    }
  }
}
