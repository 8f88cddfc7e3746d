package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.PARTIALS_BYTES;

import java.lang.foreign.MemorySegment;

/**
 * {@link Algorithm#TWO_LEVEL} for narrow types, whose partial results are wider than their
 * elements.
 *
 * <p>Inside each set of {@link GroupLevels}, elements travel as they are to an owner, which folds
 * them into the accumulator's type. Only those partial results travel wide, between the sets. Each
 * element is then rounded by one rank, and travels narrow again.
 */
final class WideReductions implements AutoCloseable {
  private final AlgorithmContext context;
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final GroupLevels levels;
  private final int size;
  private final ScratchBuffer scratch = new ScratchBuffer(PARTIALS_BYTES);
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private final Blocks partials = new Blocks();
  private final Blocks partialShares = new Blocks();
  private final Blocks result = new Blocks();
  private final Blocks resultShares = new Blocks();

  WideReductions(AlgorithmContext context) {
    this.context = context;
    this.exchange = context.exchange;
    this.reducer = context.reducer;
    this.levels = context.topology.levels();
    this.size = context.all.size();
  }

  void allReduce(Blocks in, Blocks out) {
    long bytes = in.length(0);
    // Cuts fall on cache lines, so a share can be two lines longer than an even part.
    long longest = (PARTIALS_BYTES / reducer.partialScale() - 128) * levels.owners;
    int pieces = (int) Math.ceilDiv(bytes, longest);
    for (int piece = 0; piece < pieces; piece++) {
      long start = Blocks.boundary(bytes, piece, pieces);
      long length = Blocks.boundary(bytes, piece + 1, pieces) - start;
      divideAmongOwners(in, start, length, inShares);
      divideAmongOwners(out, start, length, outShares);
      allReducePiece();
    }
    inShares.clear();
    outShares.clear();
    result.clear();
    resultShares.clear();
  }

  void reduceScatter(Blocks in, Blocks out) {
    long elements = PARTIALS_BYTES / reducer.partialType().byteSize() / levels.mostBlocks();
    long step = elements * reducer.type().byteSize();
    long longest = in.longest();
    for (long start = 0; start < longest; start += step) {
      sendBlocksToOwners(in, start, step);
      long bytes = out.chunk(0, start, step);
      long at = 0;
      if (levels.isOwner()) {
        foldBlocks(in, start, step);
        reduceScatterPartials(context.table.reduceScatterOfPartials(levels.outer.size()));
        at = partials.offset(0);
        passOnOthersBlocks(in, start, step, at + bytes * reducer.partialScale());
      } else {
        int owner = levels.inner.rank(levels.ownerOf(levels.inner.me()));
        exchange.receive(owner, scratch.get(), at, bytes * reducer.partialScale());
      }
      exchange.awaitAll();
      reducer.round(scratch.get(), at, out.memory(0), out.chunkOffset(0, start), bytes);
    }
  }

  private void divideAmongOwners(Blocks buffer, long start, long bytes, Blocks shares) {
    shares.divide(buffer.memory(0), buffer.offset(0) + start, bytes, levels.owners);
    while (shares.count() < levels.inner.size()) {
      shares.add(buffer.memory(0), buffer.offset(0), 0);
    }
  }

  private void allReducePiece() {
    RankSubset inner = levels.inner;
    long bytes = outShares.length(inner.me());
    result.clear().add(outShares.memory(inner.me()), outShares.offset(inner.me()), bytes);
    partials.clear().add(scratch.get(), 0, bytes * reducer.partialScale());
    reducer.withPartials(false, false, true);
    context.direct.reduceScatter(inner, inShares, partials, ReceiveReducer.PARTIAL);
    if (levels.isOwner()) {
      allReducePartials();
      exchange.awaitAll();
    }
    context.direct.allGather(inner, result, outShares);
  }

  /** Reduces the counterparts' {@link #partials} into everyone's {@link #result}. */
  private void allReducePartials() {
    RankSubset outer = levels.outer;
    Algorithm algorithm = context.table.allReduceOfPartials(outer.size(), partials.length(0));
    switch (algorithm) {
      case WHOLE -> {
        reducer.selectPartials();
        context.direct.wholeAllReduce(outer, partials, partials, size);
        reducer.selectElements();
        round(result, 0);
      }
      case DOUBLING, HALVING ->
          context.doubling.allReducePartials(
              outer, partials, result, size, algorithm == Algorithm.HALVING);
      default -> reduceScatterAndGather(algorithm);
    }
  }

  private void reduceScatterAndGather(Algorithm algorithm) {
    RankSubset outer = levels.outer;
    int scale = reducer.partialScale();
    resultShares.divide(result.memory(0), result.offset(0), result.length(0), outer.size());
    partialShares.clear();
    for (int share = 0; share < outer.size(); share++) {
      long start = resultShares.offset(share) - result.offset(0);
      partialShares.add(scratch.get(), start * scale, resultShares.length(share) * scale);
    }
    reduceScatterPartials(algorithm);
    round(resultShares, outer.me());
    if (algorithm == Algorithm.RING) {
      context.ring.circulate(outer, resultShares);
    } else {
      context.direct.allGatherInPlace(outer, resultShares);
    }
  }

  /** Reduces this rank's entry of {@link #partialShares} in place, as {@link #partials}. */
  private void reduceScatterPartials(Algorithm algorithm) {
    RankSubset outer = levels.outer;
    int me = outer.me();
    partials.clear().add(scratch.get(), partialShares.offset(me), partialShares.length(me));
    reducer.selectPartials();
    if (algorithm == Algorithm.RING) {
      context.ring.reduceScatter(outer, partialShares, partials, size);
    } else {
      context.direct.reduceScatter(outer, partialShares, partials, size);
    }
    reducer.selectElements();
  }

  private void round(Blocks to, int block) {
    reducer.round(
        scratch.get(), partials.offset(0), to.memory(block), to.offset(block), to.length(block));
  }

  private void sendBlocksToOwners(Blocks in, long start, long step) {
    for (int[] set : levels.sets) {
      for (int position = 0; position < set.length; position++) {
        int owner = levels.ownerOf(position);
        int block = set[position];
        if (owner != levels.inner.me()) {
          exchange.send(
              levels.inner.rank(owner),
              in.memory(block),
              in.chunkOffset(block, start),
              in.chunk(block, start, step));
        }
      }
    }
  }

  /** Folds this owner's blocks into {@link #partialShares}, which gets an entry for each set. */
  private void foldBlocks(Blocks in, long start, long step) {
    MemorySegment memory = scratch.get();
    partialShares.clear();
    long at = 0;
    for (int[] set : levels.sets) {
      long first = at;
      for (int position = levels.inner.me(); position < set.length; position += levels.owners) {
        int block = set[position];
        long bytes = in.chunk(block, start, step);
        reducer
            .withPartials(false, false, true)
            .foldAll(
                levels.inner,
                in.memory(block),
                in.chunkOffset(block, start),
                memory,
                at,
                bytes,
                ReceiveReducer.PARTIAL);
        at += bytes * reducer.partialScale();
      }
      partialShares.add(memory, first, at - first);
    }
  }

  /** Sends the ranks of this set that are not owners their results, which lie from {@code at}. */
  private void passOnOthersBlocks(Blocks in, long start, long step, long at) {
    RankSubset inner = levels.inner;
    for (int other = inner.me() + levels.owners; other < inner.size(); other += levels.owners) {
      long bytes = in.chunk(inner.rank(other), start, step) * reducer.partialScale();
      exchange.send(inner.rank(other), scratch.get(), at, bytes);
      at += bytes;
    }
  }

  @Override
  public void close() {
    scratch.close();
  }
}
