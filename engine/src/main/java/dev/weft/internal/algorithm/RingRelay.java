package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.CHUNK_BYTES;

import java.lang.foreign.MemorySegment;

/** Moves blocks between ranks that have no link, hop by hop, the shorter way round a ring. */
final class RingRelay {
  /** The bytes that one rank sends to another in an all-to-all. */
  interface Lengths {
    long between(int from, int to);

    long longest();

    boolean areEven();
  }

  private final Exchange exchange;
  private final ScratchBuffer scratch;

  RingRelay(Exchange exchange, ScratchBuffer scratch) {
    this.exchange = exchange;
    this.scratch = scratch;
  }

  void gather(RankSubset ranks, Blocks in, Blocks out, int root) {
    for (int from = 0; from < ranks.size(); from++) {
      move(ranks, from, root, in, 0, out, from, in.length(0));
    }
  }

  void scatter(RankSubset ranks, Blocks in, Blocks out, int root) {
    for (int to = 0; to < ranks.size(); to++) {
      move(ranks, root, to, in, to, out, 0, out.length(0));
    }
  }

  /**
   * Moves one block; only its two ends read their {@link Blocks}. All ranks call this for the same
   * moves in the same order, and those off the path return at once.
   */
  void move(
      RankSubset ranks,
      int from,
      int to,
      Blocks in,
      int inBlock,
      Blocks out,
      int outBlock,
      long bytes) {
    int me = ranks.me();
    if (from == to) {
      if (me == from) {
        in.copyTo(inBlock, out, outBlock);
      }
      return;
    }
    int direction = direction(ranks, to - from);
    if (ranks.wrap(direction * (me - from)) > ranks.wrap(direction * (to - from))) {
      return;
    }
    int previous = ranks.rank(me - direction);
    int next = ranks.rank(me + direction);
    for (long start = 0; start < bytes; start += CHUNK_BYTES) {
      long length = Math.min(CHUNK_BYTES, bytes - start);
      if (me == from) {
        exchange.sendCopy(next, in.memory(inBlock), in.offset(inBlock) + start, length);
      } else if (me == to) {
        exchange.receive(previous, out.memory(outBlock), out.offset(outBlock) + start, length);
      } else {
        exchange.receive(previous, scratch.get(), 0, length);
        exchange.awaitReceived(previous, 0);
        exchange.sendCopy(next, scratch.get(), 0, length);
      }
      exchange.awaitSent(me == to ? previous : next, 0);
    }
  }

  /** For each distance in turn, all ranks pass their blocks for that distance along at once. */
  void allToAll(RankSubset ranks, Blocks in, Blocks out, Lengths lengths) {
    in.copyTo(ranks.me(), out, ranks.me());
    for (int distance = 1; distance < ranks.size(); distance++) {
      for (long start = 0; start < lengths.longest(); start += CHUNK_BYTES) {
        shift(ranks, distance, start, in, out, lengths);
      }
    }
  }

  private void shift(
      RankSubset ranks, int distance, long start, Blocks in, Blocks out, Lengths lengths) {
    int direction = direction(ranks, distance);
    int hops = ranks.wrap(direction * distance);
    int block = ranks.wrap(ranks.me() + distance);
    MemorySegment held = in.memory(block);
    long offset = in.chunkOffset(block, start);
    long bytes = in.chunk(block, start, CHUNK_BYTES);
    for (int hop = 1; hop <= hops; hop++) {
      exchange.send(ranks.rank(ranks.me() + direction), held, offset, bytes);
      int origin = ranks.wrap(ranks.me() - direction * hop);
      bytes =
          Math.clamp(
              lengths.between(origin, ranks.wrap(origin + distance)) - start, 0, CHUNK_BYTES);
      held = hop == hops ? out.memory(origin) : scratch.get();
      offset = hop == hops ? out.chunkOffset(origin, start) : hop % 2 * CHUNK_BYTES;
      exchange.receive(ranks.rank(ranks.me() - direction), held, offset, bytes);
      exchange.awaitAll();
    }
  }

  private static int direction(RankSubset ranks, int distance) {
    return 2 * ranks.wrap(distance) <= ranks.size() ? 1 : -1;
  }
}
