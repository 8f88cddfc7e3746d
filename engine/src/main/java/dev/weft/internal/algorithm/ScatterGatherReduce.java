package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.CHUNK_BYTES;

/**
 * A reduce in which no partial result travels. Every rank but the root folds one share and sends
 * the root its result, so each rank sends and receives one buffer, as in a chain.
 */
final class ScatterGatherReduce {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final ScratchBuffer scratch;

  /** Share k belongs to the rank k + 1 places after the root. */
  private final Blocks shares = new Blocks();

  ScatterGatherReduce(Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void reduce(RankSubset ranks, Blocks in, Blocks out, int root, int divisor) {
    shares.divide(in.memory(0), in.offset(0), in.length(0), ranks.size() - 1);
    long longest = shares.longest();
    sendInputs(ranks, root, 0);
    for (long start = 0; start < longest; start += CHUNK_BYTES) {
      if (start + CHUNK_BYTES < longest) {
        sendInputs(ranks, root, start + CHUNK_BYTES);
      }
      if (ranks.me() == root) {
        receiveResults(ranks, out, start);
      } else {
        foldAndSend(ranks, root, start, divisor);
      }
    }
    shares.clear();
  }

  private void sendInputs(RankSubset ranks, int root, long start) {
    for (int step = 1; step < ranks.size(); step++) {
      int owner = ranks.wrap(ranks.me() + step);
      if (owner != root) {
        int share = ranks.wrap(owner - root - 1);
        exchange.sendOperand(
            ranks.rank(owner),
            shares.memory(share),
            shares.chunkOffset(share, start),
            shares.chunk(share, start, CHUNK_BYTES));
      }
    }
  }

  private void foldAndSend(RankSubset ranks, int root, long start, int divisor) {
    int share = ranks.wrap(ranks.me() - root - 1);
    long offset = shares.chunkOffset(share, start);
    long bytes = shares.chunk(share, start, CHUNK_BYTES);
    long slot = start % (2 * CHUNK_BYTES);
    exchange.awaitSent(ranks.rank(root), 1);
    reducer.foldAll(ranks, shares.memory(share), offset, scratch.get(), slot, bytes, divisor);
    exchange.sendCopy(ranks.rank(root), scratch.get(), slot, bytes);
  }

  private void receiveResults(RankSubset ranks, Blocks out, long start) {
    for (int share = 0; share < shares.count(); share++) {
      exchange.receive(
          ranks.rank(ranks.me() + 1 + share),
          out.memory(0),
          out.offset(0) + shares.chunkOffset(share, start) - shares.offset(0),
          shares.chunk(share, start, CHUNK_BYTES));
    }
  }
}
