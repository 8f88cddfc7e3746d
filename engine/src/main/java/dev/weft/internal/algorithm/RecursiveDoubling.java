package dev.weft.internal.algorithm;

import java.lang.foreign.MemorySegment;

/**
 * All-reduce between partners at distances that double with each step.
 *
 * <p>It needs a power of two of ranks. So the first few even ranks hand their input to their odd
 * neighbours and later get the result back. The others are numbered anew, with <em>virtual
 * ranks</em>.
 */
final class RecursiveDoubling {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final ScratchBuffer scratch;
  private final Blocks widened = new Blocks();

  /** How many times longer the running call's sums are than its output. */
  private int scale;

  RecursiveDoubling(Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  /**
   * Reduces in log N steps that each move the whole buffer, or, with {@code halving}, in twice as
   * many that move two buffers in all.
   */
  void allReduce(RankSubset ranks, Blocks in, Blocks out, int divisor, boolean halving) {
    scale = reducer.partialScale();
    if (scale == 1) {
      run(ranks, in, out, out, divisor, halving);
    } else {
      reducer.widen(in.memory(0), in.offset(0), scratch.get(), 0, in.length(0));
      widened.clear().add(scratch.get(), 0, in.length(0) * scale);
      reducer.selectPartials();
      run(ranks, widened, widened, out, divisor, halving);
      reducer.selectElements();
    }
  }

  private void run(
      RankSubset ranks, Blocks in, Blocks sums, Blocks out, int divisor, boolean halving) {
    int me = ranks.me();
    int virtualSize = Integer.highestOneBit(ranks.size());
    int spare = ranks.size() - virtualSize;
    MemorySegment sum = sums.memory(0);
    long offset = sums.offset(0);
    long bytes = sums.length(0);
    boolean paired = me < 2 * spare;
    if (paired && me % 2 == 0) {
      exchange.send(ranks.rank(me + 1), in, 0);
      exchange.receive(ranks.rank(me + 1), out, 0);
      return;
    }
    if (paired) {
      reducer.foldPeer(
          ranks.rank(me - 1),
          true,
          in.memory(0),
          in.offset(0),
          sum,
          offset,
          bytes,
          ReceiveReducer.PARTIAL);
    } else {
      in.copyTo(0, sums, 0);
    }
    int virtualRank = paired ? me / 2 : me - spare;
    if (halving) {
      halve(ranks, virtualRank, virtualSize / 2, sums, out, 0, out.length(0), divisor);
    } else {
      for (int distance = 1; distance < virtualSize; distance *= 2) {
        int partner = rankAt(ranks, virtualRank ^ distance);
        int by = 2 * distance == virtualSize ? divisor : ReceiveReducer.PARTIAL;
        exchange.sendCopy(partner, sum, offset, bytes);
        // Both partners put the lower virtual rank first, and so get the same bits.
        reducer
            .overwritingSends()
            .foldPeer(partner, (virtualRank & distance) != 0, sum, offset, sum, offset, bytes, by);
        exchange.awaitSent(partner, 0);
      }
      round(sums, out, 0, out.length(0));
    }
    if (paired) {
      exchange.send(ranks.rank(me - 1), out, 0);
    }
  }

  /** Finishes the given range of the output. */
  private void halve(
      RankSubset ranks,
      int virtualRank,
      int distance,
      Blocks sums,
      Blocks out,
      long start,
      long bytes,
      int divisor) {
    int partner = rankAt(ranks, virtualRank ^ distance);
    boolean upper = (virtualRank & distance) != 0;
    long middle = Blocks.boundary(bytes, 1, 2);
    long kept = upper ? start + middle : start;
    long keptBytes = upper ? bytes - middle : middle;
    long given = upper ? start : start + middle;
    long givenBytes = bytes - keptBytes;
    MemorySegment sum = sums.memory(0);
    long offset = sums.offset(0) + kept * scale;
    exchange.send(partner, sum, sums.offset(0) + given * scale, givenBytes * scale);
    int by = distance == 1 ? divisor : ReceiveReducer.PARTIAL;
    reducer.foldPeer(partner, upper, sum, offset, sum, offset, keptBytes * scale, by);
    if (distance > 1) {
      halve(ranks, virtualRank, distance / 2, sums, out, kept, keptBytes, divisor);
    } else {
      round(sums, out, kept, keptBytes);
    }
    exchange.send(partner, out.memory(0), out.offset(0) + kept, keptBytes);
    exchange.receive(partner, out.memory(0), out.offset(0) + given, givenBytes);
    exchange.awaitReceived(partner, 0);
  }

  private void round(Blocks sums, Blocks out, long start, long bytes) {
    if (scale > 1) {
      long from = sums.offset(0) + start * scale;
      reducer.round(sums.memory(0), from, out.memory(0), out.offset(0) + start, bytes);
    }
  }

  private static int rankAt(RankSubset ranks, int virtualRank) {
    int spare = ranks.size() - Integer.highestOneBit(ranks.size());
    return ranks.rank(virtualRank < spare ? 2 * virtualRank + 1 : virtualRank + spare);
  }
}
