package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;

/**
 * Collectives in which every block goes straight to the rank that needs it. Reductions fold in the
 * order of the {@link RankSubset}, and round once. Each rank starts with its successor, so that no
 * peer is a hot spot.
 */
final class DirectAlgorithm {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private long chunkBytes;

  DirectAlgorithm(Exchange exchange, ReceiveReducer reducer) {
    this.exchange = exchange;
    this.reducer = reducer;
  }

  void barrier(RankSubset ranks) {
    for (int step = 1; step < ranks.size(); step++) {
      exchange.signal(ranks.rank(ranks.me() + step), ranks.rank(ranks.me() - step));
    }
    exchange.awaitAll();
  }

  /** Fills in the others' rows of a table that has one short row for each member. */
  void swap(RankSubset ranks, MemorySegment table, long rowBytes) {
    for (int step = 1; step < ranks.size(); step++) {
      int from = ranks.wrap(ranks.me() - step);
      exchange.sendCopy(ranks.rank(ranks.me() + step), table, ranks.me() * rowBytes, rowBytes);
      exchange.receive(ranks.rank(from), table, from * rowBytes, rowBytes);
    }
    exchange.awaitAll();
  }

  /** Every rank sends its whole input to all others, and folds all inputs itself. */
  void wholeAllReduce(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    for (int step = 1; step < ranks.size(); step++) {
      exchange.sendCopy(ranks.rank(ranks.me() + step), in.memory(0), in.offset(0), in.length(0));
    }
    reducer.overwritingSends();
    fold(ranks, in, 0, out, divisor);
  }

  /**
   * Each rank folds one share and sends the result back. Inputs run two chunks ahead of results, so
   * a link carries input 0, input 1, result 0, input 2 and so on. A result is sent while it is
   * still in cache.
   */
  void allReduce(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    inShares.divide(in.memory(0), in.offset(0), in.length(0), ranks.size());
    outShares.divide(out.memory(0), out.offset(0), out.length(0), ranks.size());
    chunkBytes = AlgorithmTable.directChunkBytes(ranks.size());
    long rounds = Math.max(1, Math.ceilDiv(inShares.longest(), chunkBytes));
    sendInputs(ranks, 0);
    if (rounds > 1) {
      sendInputs(ranks, chunkBytes);
    }
    for (long round = 0; round < rounds; round++) {
      foldAndReturn(ranks, round * chunkBytes, divisor);
      if (round + 2 < rounds) {
        sendInputs(ranks, (round + 2) * chunkBytes);
      }
      if (round > 0) {
        receiveResults(ranks, (round - 1) * chunkBytes);
      }
    }
    receiveResults(ranks, (rounds - 1) * chunkBytes);
    inShares.clear();
    outShares.clear();
  }

  void reduceScatter(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    sendBlocks(ranks, in);
    fold(ranks, in, ranks.me(), out, divisor);
  }

  /** For two ranks. Nothing waits for the fold, so the next slice can keep the link busy. */
  void pairReduceScatter(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    int me = ranks.me();
    sendBlocks(ranks, in);
    reducer.foldPeerLater(
        ranks.rank(me + 1),
        in.memory(me),
        in.offset(me),
        out.memory(0),
        out.offset(0),
        in.length(me),
        divisor);
  }

  void reduce(RankSubset ranks, Blocks in, Blocks out, int root, int divisor) {
    if (ranks.me() == root) {
      fold(ranks, in, 0, out, divisor);
    } else {
      exchange.send(ranks.rank(root), in, 0);
    }
  }

  void allGather(RankSubset ranks, Blocks in, Blocks out) {
    sendToAll(ranks, in);
    receiveBlocks(ranks, out);
    in.copyTo(0, out, ranks.me());
  }

  void allToAll(RankSubset ranks, Blocks in, Blocks out) {
    sendBlocks(ranks, in);
    receiveBlocks(ranks, out);
    in.copyTo(ranks.me(), out, ranks.me());
  }

  /**
   * Sends the same messages as {@link #allToAll}, but each only when little of the earlier ones'
   * counterparts is still to come. So a host's link carries few streams at a time.
   */
  void pairwiseAllToAll(RankSubset ranks, Blocks in, Blocks out) {
    for (int step = 1; step < ranks.size(); step++) {
      int to = ranks.wrap(ranks.me() + step);
      int from = ranks.wrap(ranks.me() - step);
      exchange.awaitMostReceived(AlgorithmTable.PAIRWISE_LEAD_BYTES);
      exchange.send(ranks.rank(to), in, to);
      exchange.receive(ranks.rank(from), out, from);
      if (step == 1) {
        in.copyTo(ranks.me(), out, ranks.me());
      }
    }
  }

  void broadcast(RankSubset ranks, Blocks data, int root) {
    if (ranks.me() == root) {
      sendToAll(ranks, data);
    } else {
      exchange.receive(ranks.rank(root), data, 0);
    }
  }

  void gather(RankSubset ranks, Blocks in, Blocks out, int root) {
    if (ranks.me() == root) {
      receiveBlocks(ranks, out);
      in.copyTo(0, out, root);
    } else {
      exchange.send(ranks.rank(root), in, 0);
    }
  }

  void scatter(RankSubset ranks, Blocks in, Blocks out, int root) {
    if (ranks.me() == root) {
      sendBlocks(ranks, in);
      in.copyTo(root, out, 0);
    } else {
      exchange.receive(ranks.rank(root), out, 0);
    }
  }

  private void fold(RankSubset ranks, Blocks in, int block, Blocks out, int divisor) {
    reducer.foldAll(
        ranks,
        in.memory(block),
        in.offset(block),
        out.memory(0),
        out.offset(0),
        in.length(block),
        divisor);
  }

  private void sendToAll(RankSubset ranks, Blocks data) {
    for (int step = 1; step < ranks.size(); step++) {
      exchange.send(ranks.rank(ranks.me() + step), data, 0);
    }
  }

  private void sendBlocks(RankSubset ranks, Blocks blocks) {
    for (int step = 1; step < ranks.size(); step++) {
      int position = ranks.wrap(ranks.me() + step);
      exchange.send(ranks.rank(position), blocks, position);
    }
  }

  private void receiveBlocks(RankSubset ranks, Blocks blocks) {
    for (int step = 1; step < ranks.size(); step++) {
      int position = ranks.wrap(ranks.me() + step);
      exchange.receive(ranks.rank(position), blocks, position);
    }
  }

  private void sendInputs(RankSubset ranks, long start) {
    for (int step = 1; step < ranks.size(); step++) {
      int share = ranks.wrap(ranks.me() + step);
      exchange.sendOperand(
          ranks.rank(share),
          inShares.memory(share),
          inShares.chunkOffset(share, start),
          inShares.chunk(share, start, chunkBytes));
    }
  }

  private void foldAndReturn(RankSubset ranks, long start, int divisor) {
    int me = ranks.me();
    MemorySegment result = outShares.memory(me);
    long offset = outShares.chunkOffset(me, start);
    long bytes = outShares.chunk(me, start, chunkBytes);
    reducer.foldAll(
        ranks,
        inShares.memory(me),
        inShares.chunkOffset(me, start),
        result,
        offset,
        bytes,
        divisor);
    for (int step = 1; step < ranks.size(); step++) {
      exchange.send(ranks.rank(me + step), result, offset, bytes);
    }
  }

  private void receiveResults(RankSubset ranks, long start) {
    for (int step = 1; step < ranks.size(); step++) {
      int share = ranks.wrap(ranks.me() + step);
      exchange.receive(
          ranks.rank(share),
          outShares.memory(share),
          outShares.chunkOffset(share, start),
          outShares.chunk(share, start, chunkBytes));
    }
  }
}
