package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.CHUNK_BYTES;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Bandwidth-optimal collectives that talk to two neighbours only. The first half of every block
 * travels rightwards and the second half leftwards, so both directions of each cable work.
 */
final class RingAlgorithm {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final ScratchBuffer scratch;
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private long chunkBytes;

  RingAlgorithm(Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void barrier(RankSubset ranks) {
    int left = ranks.rank(ranks.me() - 1);
    for (int step = 1; step < ranks.size(); step++) {
      exchange.signal(ranks.rank(ranks.me() + 1), left);
      exchange.awaitReceived(left, 0);
    }
  }

  void allReduce(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    inShares.divide(in.memory(0), in.offset(0), in.length(0), ranks.size());
    outShares.divide(out.memory(0), out.offset(0), out.length(0), ranks.size());
    Blocks partials = reducer.partialScale() == 1 ? outShares : null;
    reduceBlocks(ranks, inShares, outShares, ranks.me(), partials, divisor);
    circulate(ranks, outShares);
    inShares.clear();
    outShares.clear();
  }

  void reduceScatter(RankSubset ranks, Blocks in, Blocks out, int divisor) {
    reduceBlocks(ranks, in, out, 0, null, divisor);
  }

  void allGather(RankSubset ranks, Blocks in, Blocks out) {
    in.copyTo(0, out, ranks.me());
    circulate(ranks, out);
  }

  /**
   * Leaves the reduction of everyone's block {@code me} in {@code out}. Partial results rest in
   * {@code partials}, from where they are sent with no copy, or else in scratch. A block's first
   * hop carries elements, and the later ones partial results.
   */
  private void reduceBlocks(
      RankSubset ranks,
      Blocks in,
      Blocks out,
      int outBlock,
      @Nullable Blocks partials,
      int divisor) {
    long longest = in.longest();
    chunkBytes = 2 * CHUNK_BYTES / reducer.partialScale();
    long start = 0;
    do {
      for (int direction = 1; direction >= -1; direction -= 2) {
        int block = ranks.wrap(ranks.me() - direction);
        long length = in.chunk(block, start, chunkBytes);
        exchange.sendOperand(
            ranks.rank(ranks.me() + direction),
            in.memory(block),
            in.chunkOffset(block, start) + halfStart(length, direction),
            halfLength(length, direction));
      }
      for (int step = 2; step <= ranks.size(); step++) {
        for (int direction = 1; direction >= -1; direction -= 2) {
          int block = ranks.wrap(ranks.me() - direction * step);
          reducer.withPartials(step > 2, step < ranks.size());
          if (step == ranks.size()) {
            foldHalf(ranks, direction, in, block, start, out, outBlock, divisor);
          } else if (partials != null) {
            foldHalf(ranks, direction, in, block, start, partials, block, ReceiveReducer.PARTIAL);
          } else {
            foldHalfInScratch(ranks, direction, in, block, start, step % 2);
          }
        }
      }
      start += chunkBytes;
    } while (start < longest);
  }

  /** Folds the arriving half chunk into a block, and passes it on unless it is this rank's own. */
  private void foldHalf(
      RankSubset ranks,
      int direction,
      Blocks in,
      int block,
      long start,
      Blocks to,
      int toBlock,
      int divisor) {
    long length = in.chunk(block, start, chunkBytes);
    long half = halfStart(length, direction);
    long bytes = halfLength(length, direction);
    long offset = to.chunkOffset(toBlock, start) + half;
    reducer.foldPeer(
        ranks.rank(ranks.me() - direction),
        true,
        in.memory(block),
        in.chunkOffset(block, start) + half,
        to.memory(toBlock),
        offset,
        bytes,
        divisor);
    if (block != ranks.me()) {
      exchange.sendOperand(ranks.rank(ranks.me() + direction), to.memory(toBlock), offset, bytes);
    }
  }

  private void foldHalfInScratch(
      RankSubset ranks, int direction, Blocks in, int block, long start, int slot) {
    int next = ranks.rank(ranks.me() + direction);
    long length = in.chunk(block, start, chunkBytes);
    long bytes = halfLength(length, direction);
    MemorySegment memory = scratch.get();
    // A second half can be a little longer than half a chunk, so a slot holds a whole one.
    long offset = (2L * slot + (direction > 0 ? 0 : 1)) * 2 * CHUNK_BYTES;
    exchange.awaitSent(next, 1);
    reducer.foldPeer(
        ranks.rank(ranks.me() - direction),
        true,
        in.memory(block),
        in.chunkOffset(block, start) + halfStart(length, direction),
        memory,
        offset,
        bytes,
        ReceiveReducer.PARTIAL);
    exchange.sendCopy(next, memory, offset, bytes * reducer.partialScale());
  }

  /** Gives everyone every member's block. The blocks are indexed by position in the subset. */
  private void circulate(RankSubset ranks, Blocks blocks) {
    for (int step = 0; step < ranks.size() - 1; step++) {
      for (int direction = 1; direction >= -1; direction -= 2) {
        int sent = ranks.wrap(ranks.me() - direction * step);
        int due = ranks.wrap(sent - direction);
        exchange.send(
            ranks.rank(ranks.me() + direction),
            blocks.memory(sent),
            blocks.offset(sent) + halfStart(blocks.length(sent), direction),
            halfLength(blocks.length(sent), direction));
        exchange.receive(
            ranks.rank(ranks.me() - direction),
            blocks.memory(due),
            blocks.offset(due) + halfStart(blocks.length(due), direction),
            halfLength(blocks.length(due), direction));
      }
      exchange.awaitReceived(ranks.rank(ranks.me() - 1), 0);
      exchange.awaitReceived(ranks.rank(ranks.me() + 1), 0);
    }
  }

  /** Short runs go rightwards whole, which is also the way that signatures must travel. */
  private static long middle(long length) {
    return length <= AlgorithmTable.TINY_BYTES ? length : Blocks.boundary(length, 1, 2);
  }

  private static long halfStart(long length, int direction) {
    return direction > 0 ? 0 : middle(length);
  }

  private static long halfLength(long length, int direction) {
    return direction > 0 ? middle(length) : length - middle(length);
  }
}
