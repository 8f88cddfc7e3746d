package dev.weft.internal.algorithm;

import dev.weft.internal.kernel.Reducer;
import java.lang.foreign.MemorySegment;

/**
 * Small collectives in ceil(log2 N) steps for any N. Each rank collects blocks in scratch, its own
 * first and then its predecessors', and every step doubles what it holds.
 */
final class BruckAlgorithm {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final ScratchBuffer scratch;
  private final Blocks held = new Blocks();

  BruckAlgorithm(Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  /** Each step multiplies by {@code radix} the number of ranks that are known to have arrived. */
  void barrier(RankSubset ranks, int radix) {
    for (int known = 1; known < ranks.size(); known *= radix) {
      int end = Math.min(known * radix, ranks.size());
      for (int distance = known; distance < end; distance += known) {
        exchange.signal(ranks.rank(ranks.me() + distance), ranks.rank(ranks.me() - distance));
      }
      for (int distance = known; distance < end; distance += known) {
        exchange.awaitReceived(ranks.rank(ranks.me() - distance), 0);
      }
    }
  }

  void allGather(RankSubset ranks, Blocks in, Blocks out) {
    held.clear();
    long offset = 0;
    for (int back = 0; back < ranks.size(); back++) {
      long bytes = out.length(ranks.wrap(ranks.me() - back));
      held.add(scratch.get(), offset, bytes);
      offset += bytes;
    }
    collect(ranks, in);
    for (int back = 0; back < ranks.size(); back++) {
      held.copyTo(back, out, ranks.wrap(ranks.me() - back));
    }
  }

  /** Every rank folds all inputs in rank order, which gives the canonical result. */
  void allReduce(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    long bytes = in.length(0);
    held.clear();
    for (int back = 0; back < ranks.size(); back++) {
      held.add(scratch.get(), back * bytes, bytes);
    }
    collect(ranks, in);
    Reducer fold = reducer.kernels(divisor);
    for (int position = 0; position < ranks.size(); position++) {
      fold.input(scratch.get(), held.offset(ranks.wrap(ranks.me() - position)));
    }
    fold.output(out.memory(0), out.offset(0));
    fold.run(bytes);
  }

  private void collect(RankSubset ranks, Blocks in) {
    MemorySegment memory = scratch.get();
    in.copyTo(0, held, 0);
    for (int distance = 1; distance < ranks.size(); distance *= 2) {
      int blocks = Math.min(distance, ranks.size() - distance);
      int from = ranks.rank(ranks.me() - distance);
      long start = held.offset(distance);
      exchange.send(ranks.rank(ranks.me() + distance), memory, 0, end(blocks - 1));
      exchange.receive(from, memory, start, end(distance + blocks - 1) - start);
      exchange.awaitReceived(from, 0);
    }
  }

  private long end(int block) {
    return held.offset(block) + held.length(block);
  }
}
