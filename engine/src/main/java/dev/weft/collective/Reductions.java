package dev.weft.collective;

import static dev.weft.collective.AlgorithmTable.MEDIUM_BYTES;

import java.lang.foreign.MemorySegment;

/** Runs one slice of a reducing collective with the algorithm that the table picks. */
final class Reductions {
  private final Toolkit tools;
  private final Team all;
  private final int size;
  private final Blocks piece = new Blocks();
  private final Blocks partial = new Blocks();
  private final Blocks target = new Blocks();
  private final Blocks shares = new Blocks();

  Reductions(Toolkit tools) {
    this.tools = tools;
    this.all = tools.all;
    this.size = all.size();
  }

  void allReduce(Blocks in, Blocks out) {
    int scale = tools.reducer.partialScale();
    Algorithm algorithm = tools.table.allReduce(in.length(0), scale);
    switch (algorithm) {
      case WINDOW -> allReduceOnOneHost(in, out);
      case CHAIN -> {
        tools.greetNeighbours();
        tools.chain.reduce(all, in, out, size - 1, size);
        tools.chain.broadcast(all, out, size - 1);
      }
      case TWO_LEVEL -> {
        tools.greetNeighbours();
        if (scale == 1) {
          twoLevelAllReduce(in, out);
        } else {
          tools.wide().allReduce(in, out);
        }
      }
      default -> {
        if (algorithm == Algorithm.DOUBLING || algorithm == Algorithm.HALVING) {
          tools.greetNeighbours();
        }
        flatAllReduce(algorithm, all, in, out);
      }
    }
  }

  /** Reduces several small buffers as one. */
  void allReducePacked(Blocks in, Blocks out) {
    out.unpack(packAndReduce(in));
  }

  void reduceScatter(Blocks in, Blocks out) {
    switch (tools.table.reduceScatter(in.totalLength(), tools.reducer.partialScale())) {
      case RING -> tools.ring.reduceScatter(all, in, out, size);
      case TWO_LEVEL -> {
        tools.greetNeighbours();
        tools.wide().reduceScatter(in, out);
      }
      case DOUBLING -> reduceAllAndKeepOwn(in, out);
      case CHAIN -> {
        tools.greetNeighbours();
        for (int owner = 0; owner < size; owner++) {
          reduceInRankOrder(in, owner, out, owner);
        }
      }
      default -> tools.direct.reduceScatter(all, in, out, size);
    }
  }

  void reduce(Blocks in, Blocks out, int root) {
    tools.greetNeighbours();
    switch (tools.table.reduce(in.length(0), tools.reducer.partialScale())) {
      case SCATTER_GATHER -> tools.scatterGather.reduce(all, in, out, root, size);
      case TREE -> tools.tree.reduce(all, in, out, root, size);
      case CHAIN -> {
        if (tools.layout.isCanonical()) {
          reduceInRankOrder(in, 0, out, root);
        } else {
          Team line = tools.byIsland();
          tools.chain.reduce(line, in, out, line.positionOf(root), size);
        }
      }
      default -> tools.direct.reduce(all, in, out, root, size);
    }
  }

  /** Only the exchange that begins {@link Algorithm#WINDOW} tells whether it can run. */
  private void allReduceOnOneHost(Blocks in, Blocks out) {
    Windows windows = tools.windows();
    Stages stages = tools.stages();
    // A rank whose own buffers rule windows out begins at once. If all do, they need no barrier.
    boolean wasOpen = stages.isOpen();
    boolean begun = !windows.fillCard(in, out) && wasOpen;
    if (begun) {
      stages.begin(in, out);
    }
    int sharers = windows.allReduce(in, out);
    if (sharers == size) {
      return;
    }
    if (tools.table.allReduceWithoutWindows() != Algorithm.STAGED || !stages.open()) {
      tools.direct.allReduce(all, in, out, size);
      return;
    }
    if (!begun) {
      stages.begin(in, out);
    }
    if (!wasOpen || sharers > 0) {
      tools.direct.barrier(all);
    }
    stages.finish();
  }

  private void flatAllReduce(Algorithm algorithm, Team team, Blocks in, Blocks out) {
    switch (algorithm) {
      case WHOLE -> tools.direct.wholeAllReduce(team, in, out, size);
      case BRUCK -> tools.bruck.allReduce(team, in, out, size);
      case DOUBLING -> tools.butterfly.allReduce(team, in, out, size, false);
      case HALVING -> tools.butterfly.allReduce(team, in, out, size, true);
      case RING -> tools.ring.allReduce(team, in, out, size);
      default -> tools.direct.allReduce(team, in, out, size);
    }
  }

  /**
   * Reduces inside each host, then across hosts, then shares the result inside each host. With
   * equal hosts every rank takes one share across; otherwise each host's first rank takes
   * everything.
   */
  private void twoLevelAllReduce(Blocks in, Blocks out) {
    Team island = tools.island();
    if (tools.hasEqualIslands) {
      partial.divide(in.memory(0), in.offset(0), in.length(0), island.size());
      shares.divide(out.memory(0), out.offset(0), out.length(0), island.size());
      target.clear().add(out.memory(0), shares.offset(island.me()), shares.length(island.me()));
      tools.direct.reduceScatter(island, partial, target, Reducer.PARTIAL);
      acrossIslands(target);
      tools.direct.allGather(island, target, shares);
    } else {
      if (island.size() == 1) {
        in.copyTo(0, out, 0);
      } else {
        tools.direct.reduce(island, in, out, 0, Reducer.PARTIAL);
      }
      if (island.me() == 0) {
        acrossIslands(out);
      }
      tools.direct.broadcast(island, out, 0);
    }
    partial.clear();
    shares.clear();
    target.clear();
  }

  private void acrossIslands(Blocks data) {
    Team team = tools.counterparts();
    flatAllReduce(tools.table.flatAllReduce(team.size(), data.length(0)), team, data, data);
    tools.exchange.awaitAll();
  }

  private MemorySegment packAndReduce(Blocks in) {
    MemorySegment packed = tools.packing.get();
    in.pack(packed);
    piece.clear().add(packed, 0, in.totalLength());
    allReduce(piece, piece);
    tools.exchange.awaitAll();
    return packed;
  }

  private void reduceAllAndKeepOwn(Blocks in, Blocks out) {
    MemorySegment packed = packAndReduce(in);
    long own = 0;
    for (int block = 0; block < all.me(); block++) {
      own += in.length(block);
    }
    Blocks.copy(packed, own, out.memory(0), out.offset(0), out.length(0));
  }

  /** On a ring: a chain from the first rank to the last, which relays the result to its owner. */
  private void reduceInRankOrder(Blocks in, int block, Blocks out, int owner) {
    for (long start = 0; start < in.length(block); start += MEDIUM_BYTES) {
      long bytes = in.chunk(block, start, MEDIUM_BYTES);
      piece.clear().add(in.memory(block), in.offset(block) + start, bytes);
      partial.clear();
      target.clear();
      if (all.me() == size - 1) {
        partial.add(tools.packing.get(), 0, bytes);
      }
      if (all.me() == owner) {
        target.add(out.memory(0), out.offset(0) + start, bytes);
      }
      tools.chain.reduce(all, piece, partial, size - 1, size);
      tools.relay.move(all, size - 1, owner, partial, 0, target, 0, bytes);
    }
    piece.clear();
    target.clear();
  }
}
