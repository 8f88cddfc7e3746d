package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.CHUNK_BYTES;

import java.lang.foreign.MemorySegment;

/**
 * Pipelines chunks along a chain of ranks, each of which talks only to its two neighbours. A
 * reduction folds in the chain's order and rounds only at its end, so a chain that starts at rank 0
 * gives the canonical result.
 */
final class ChainAlgorithm {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final ScratchBuffer scratch;

  ChainAlgorithm(Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void broadcast(RankSubset ranks, Blocks data, int root) {
    int place = ranks.wrap(ranks.me() - root);
    int previous = ranks.rank(ranks.me() - 1);
    int chunks = (int) Math.ceilDiv(data.length(0), CHUNK_BYTES);
    for (int chunk = 0; chunk < chunks && place > 0; chunk++) {
      long start = chunk * CHUNK_BYTES;
      exchange.receive(
          previous, data.memory(0), data.offset(0) + start, data.chunk(0, start, CHUNK_BYTES));
    }
    for (int chunk = 0; chunk < chunks && place < ranks.size() - 1; chunk++) {
      long start = chunk * CHUNK_BYTES;
      if (place > 0) {
        exchange.awaitReceived(previous, chunks - chunk - 1);
      }
      exchange.send(
          ranks.rank(ranks.me() + 1),
          data.memory(0),
          data.offset(0) + start,
          data.chunk(0, start, CHUNK_BYTES));
    }
  }

  /** Folds the inputs along the chain that ends at {@code last}, the only rank that uses out. */
  void reduce(RankSubset ranks, Blocks in, Blocks out, int last, int divisor) {
    int place = ranks.wrap(ranks.me() - last - 1);
    int previous = ranks.rank(ranks.me() - 1);
    int next = ranks.rank(ranks.me() + 1);
    int scale = reducer.partialScale();
    long step = CHUNK_BYTES / scale;
    MemorySegment own = in.memory(0);
    for (long start = 0; start < in.length(0); start += step) {
      long bytes = in.chunk(0, start, step);
      long offset = in.offset(0) + start;
      exchange.awaitSent(next, 1);
      if (place == 0) {
        exchange.sendCopy(next, own, offset, bytes);
      } else if (ranks.me() == last) {
        reducer
            .withPartials(place > 1, false, false)
            .foldPeer(
                previous, true, own, offset, out.memory(0), out.offset(0) + start, bytes, divisor);
      } else {
        long slot = start / step % 2 * CHUNK_BYTES;
        reducer
            .withPartials(place > 1, false, true)
            .foldPeer(
                previous, true, own, offset, scratch.get(), slot, bytes, ReceiveReducer.PARTIAL);
        exchange.sendCopy(next, scratch.get(), slot, bytes * scale);
      }
    }
    exchange.awaitSent(next, 0);
  }
}
