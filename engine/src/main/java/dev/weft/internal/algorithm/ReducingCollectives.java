package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.MEDIUM_BYTES;

import java.lang.foreign.MemorySegment;

/** Runs one slice of a reducing collective with the algorithm that the table picks. */
final class ReducingCollectives {
  private final AlgorithmContext context;
  private final RankSubset all;
  private final int size;
  private final Blocks piece = new Blocks();
  private final Blocks partial = new Blocks();
  private final Blocks target = new Blocks();
  private final Blocks shares = new Blocks();

  ReducingCollectives(AlgorithmContext context) {
    this.context = context;
    this.all = context.all;
    this.size = all.size();
  }

  void allReduce(Blocks in, Blocks out) {
    if (context.table.stagesAllReduce(in.length(0)) && context.hasStages()) {
      allReduceAmongMany(in, out);
      return;
    }
    int scale = context.reducer.partialScale();
    Algorithm algorithm = context.table.allReduce(in.length(0), scale);
    switch (algorithm) {
      case WINDOW -> allReduceOnOneHost(in, out);
      case CHAIN, HOST_STARS, HOST_CHAINS -> {
        context.signalNeighbours();
        context.trees().allReduce(algorithm, in, out);
      }
      case TWO_LEVEL -> {
        context.signalNeighbours();
        twoLevelAllReduce(in, out);
      }
      default -> {
        if (algorithm == Algorithm.DOUBLING || algorithm == Algorithm.HALVING) {
          context.signalNeighbours();
        }
        flatAllReduce(algorithm, all, in, out);
      }
    }
  }

  void reduceScatter(Blocks in, Blocks out) {
    if (context.table.hasManyOnOneHost() && context.hasStages()) {
      context.manyRanks().reduceScatter(in, out);
      return;
    }
    Algorithm algorithm = context.table.reduceScatter(in, context.reducer.partialScale());
    switch (algorithm) {
      case RING -> context.ring.reduceScatter(all, in, out, size);
      case HOST_STARS, HOST_CHAINS -> {
        context.signalNeighbours();
        context.trees().reduceScatter(algorithm, in, out);
      }
      case PAIRWISE -> {
        context.direct.pairReduceScatter(all, in, out, size);
        context.exchange.allowOverlap();
      }
      case DOUBLING -> reduceAllAndKeepOwn(in, out);
      case CHAIN -> {
        context.signalNeighbours();
        for (int owner = 0; owner < size; owner++) {
          reduceInRankOrder(in, owner, out, owner);
        }
      }
      default -> context.direct.reduceScatter(all, in, out, size);
    }
  }

  void reduce(Blocks in, Blocks out, int root) {
    if (context.table.hasManyOnOneHost() && context.hasStages()) {
      context.manyRanks().reduce(in, out, root);
      return;
    }
    context.signalNeighbours();
    Algorithm algorithm = context.table.reduce(in.length(0), context.reducer.partialScale());
    if (algorithm == Algorithm.DIRECT) {
      context.direct.reduce(all, in, out, root, size);
    } else if (algorithm == Algorithm.CHAIN && context.topology.isCanonical()) {
      reduceInRankOrder(in, 0, out, root);
    } else {
      context.trees().reduce(algorithm, in, out, root);
    }
  }

  private void allReduceAmongMany(Blocks in, Blocks out) {
    if (context.table.repaysWindows(in.length(0))) {
      ZeroCopyAlgorithm zeroCopy = context.zeroCopy();
      zeroCopy.describeBuffers(in, out);
      if (zeroCopy.allReduce(in, out) == size) {
        return;
      }
    }
    context.manyRanks().reduce(in, out, ManyRankCollectives.EVERYONE);
  }

  /** Only the exchange that begins {@link Algorithm#WINDOW} tells whether it can run. */
  private void allReduceOnOneHost(Blocks in, Blocks out) {
    ZeroCopyAlgorithm zeroCopy = context.zeroCopy();
    StagedAllReduce staged = context.staged();
    // A rank whose own buffers are outside arenas begins at once. If all do, they need no barrier.
    boolean wasOpen = staged.isOpen();
    boolean begun = !zeroCopy.describeBuffers(in, out) && wasOpen;
    if (begun) {
      staged.begin(in, out);
    }
    int sharers = zeroCopy.allReduce(in, out);
    if (sharers == size) {
      return;
    }
    if (context.table.allReduceWithoutWindows() != Algorithm.STAGED || !staged.open()) {
      context.direct.allReduce(all, in, out, size);
      return;
    }
    if (!begun) {
      staged.begin(in, out);
    }
    if (!wasOpen || sharers > 0) {
      context.direct.barrier(all);
    }
    staged.finish();
  }

  private void flatAllReduce(Algorithm algorithm, RankSubset ranks, Blocks in, Blocks out) {
    switch (algorithm) {
      case WHOLE -> context.direct.wholeAllReduce(ranks, in, out, size);
      case BRUCK -> context.bruck.allReduce(ranks, in, out, size);
      case DOUBLING -> context.doubling.allReduce(ranks, in, out, size, false);
      case HALVING -> context.doubling.allReduce(ranks, in, out, size, true);
      case RING -> context.ring.allReduce(ranks, in, out, size);
      default -> context.direct.allReduce(ranks, in, out, size);
    }
  }

  /**
   * Reduces inside each host, then across hosts, then shares the result inside each host. With
   * equal hosts every rank takes one share across; otherwise each host's first rank takes
   * everything.
   */
  private void twoLevelAllReduce(Blocks in, Blocks out) {
    RankSubset host = context.hostMates();
    if (context.topology.hosts().distinctSizes().length == 1) {
      partial.divide(in.memory(0), in.offset(0), in.length(0), host.size());
      shares.divide(out.memory(0), out.offset(0), out.length(0), host.size());
      target.clear().add(out.memory(0), shares.offset(host.me()), shares.length(host.me()));
      context.direct.reduceScatter(host, partial, target, ReceiveReducer.PARTIAL);
      acrossHosts(target);
      context.direct.allGather(host, target, shares);
    } else {
      if (host.size() == 1) {
        in.copyTo(0, out, 0);
      } else {
        context.direct.reduce(host, in, out, 0, ReceiveReducer.PARTIAL);
      }
      if (host.me() == 0) {
        acrossHosts(out);
      }
      context.direct.broadcast(host, out, 0);
    }
    partial.clear();
    shares.clear();
    target.clear();
  }

  private void acrossHosts(Blocks data) {
    RankSubset ranks = context.counterparts();
    flatAllReduce(context.table.flatAllReduce(ranks.size(), data.length(0)), ranks, data, data);
    context.exchange.awaitAll();
  }

  private MemorySegment packAndReduce(Blocks in) {
    MemorySegment packed = context.packing.get();
    in.pack(packed, 0);
    piece.clear().add(packed, 0, in.totalLength());
    allReduce(piece, piece);
    context.exchange.awaitAll();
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
        partial.add(context.packing.get(), 0, bytes);
      }
      if (all.me() == owner) {
        target.add(out.memory(0), out.offset(0) + start, bytes);
      }
      context.trees().reduce(Algorithm.CHAIN, piece, partial, size - 1);
      context.exchange.awaitAll();
      context.relay.move(all, size - 1, owner, partial, 0, target, 0, bytes);
    }
    piece.clear();
    target.clear();
  }
}
