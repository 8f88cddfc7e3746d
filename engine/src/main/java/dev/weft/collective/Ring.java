package dev.weft.collective;

import static dev.weft.collective.AlgorithmTable.CHUNK_BYTES;

import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Bandwidth-optimal collectives that talk to two neighbours only. The first half of every block
 * travels rightwards and the second half leftwards, so both directions of each cable work.
 */
final class Ring {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Scratch scratch;
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private long chunkBytes;

  Ring(Exchange exchange, Reducer reducer, Scratch scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void barrier(Team team) {
    int left = team.rank(team.me() - 1);
    for (int step = 1; step < team.size(); step++) {
      exchange.signal(team.rank(team.me() + 1), left);
      exchange.awaitReceived(left, 0);
    }
  }

  void allReduce(Team team, Blocks in, Blocks out, int divisor) {
    inShares.divide(in.memory(0), in.offset(0), in.length(0), team.size());
    outShares.divide(out.memory(0), out.offset(0), out.length(0), team.size());
    Blocks partials = reducer.partialScale() == 1 ? outShares : null;
    reduceBlocks(team, inShares, outShares, team.me(), partials, divisor);
    circulate(team, outShares);
    inShares.clear();
    outShares.clear();
  }

  void reduceScatter(Team team, Blocks in, Blocks out, int divisor) {
    reduceBlocks(team, in, out, 0, null, divisor);
  }

  /** The blocks are indexed by group rank, so the team may be in any order. */
  void allGather(Team team, Blocks in, Blocks out) {
    in.copyTo(0, out, team.rank(team.me()));
    outShares.clear();
    for (int position = 0; position < team.size(); position++) {
      int block = team.rank(position);
      outShares.add(out.memory(block), out.offset(block), out.length(block));
    }
    circulate(team, outShares);
    outShares.clear();
  }

  /**
   * Leaves the reduction of everyone's block {@code me} in {@code out}. Partial results rest in
   * {@code partials}, from where they are sent with no copy, or else in scratch. A block's first
   * hop carries elements, and the later ones partial results.
   */
  private void reduceBlocks(
      Team team, Blocks in, Blocks out, int outBlock, @Nullable Blocks partials, int divisor) {
    long longest = in.longest();
    chunkBytes = 2 * CHUNK_BYTES / reducer.partialScale();
    long start = 0;
    do {
      for (int direction = 1; direction >= -1; direction -= 2) {
        int block = team.wrap(team.me() - direction);
        long length = in.chunk(block, start, chunkBytes);
        exchange.sendOperand(
            team.rank(team.me() + direction),
            in.memory(block),
            in.chunkOffset(block, start) + halfStart(length, direction),
            halfLength(length, direction));
      }
      for (int step = 2; step <= team.size(); step++) {
        for (int direction = 1; direction >= -1; direction -= 2) {
          int block = team.wrap(team.me() - direction * step);
          reducer.withPartials(step > 2, false, step < team.size());
          if (step == team.size()) {
            foldHalf(team, direction, in, block, start, out, outBlock, divisor);
          } else if (partials != null) {
            foldHalf(team, direction, in, block, start, partials, block, Reducer.PARTIAL);
          } else {
            foldHalfInScratch(team, direction, in, block, start, step % 2);
          }
        }
      }
      start += chunkBytes;
    } while (start < longest);
  }

  /** Folds the arriving half chunk into a block, and passes it on unless it is this rank's own. */
  private void foldHalf(
      Team team,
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
        team.rank(team.me() - direction),
        true,
        in.memory(block),
        in.chunkOffset(block, start) + half,
        to.memory(toBlock),
        offset,
        bytes,
        divisor);
    if (block != team.me()) {
      exchange.sendOperand(team.rank(team.me() + direction), to.memory(toBlock), offset, bytes);
    }
  }

  private void foldHalfInScratch(
      Team team, int direction, Blocks in, int block, long start, int slot) {
    int next = team.rank(team.me() + direction);
    long length = in.chunk(block, start, chunkBytes);
    long bytes = halfLength(length, direction);
    MemorySegment memory = scratch.get();
    // A second half can be a little longer than half a chunk, so a slot holds a whole one.
    long offset = (2L * slot + (direction > 0 ? 0 : 1)) * 2 * CHUNK_BYTES;
    exchange.awaitSent(next, 1);
    reducer.foldPeer(
        team.rank(team.me() - direction),
        true,
        in.memory(block),
        in.chunkOffset(block, start) + halfStart(length, direction),
        memory,
        offset,
        bytes,
        Reducer.PARTIAL);
    exchange.sendCopy(next, memory, offset, bytes * reducer.partialScale());
  }

  /** Gives everyone every member's block. The blocks are indexed by position in the team. */
  void circulate(Team team, Blocks blocks) {
    for (int step = 0; step < team.size() - 1; step++) {
      for (int direction = 1; direction >= -1; direction -= 2) {
        int sent = team.wrap(team.me() - direction * step);
        int due = team.wrap(sent - direction);
        exchange.send(
            team.rank(team.me() + direction),
            blocks.memory(sent),
            blocks.offset(sent) + halfStart(blocks.length(sent), direction),
            halfLength(blocks.length(sent), direction));
        exchange.receive(
            team.rank(team.me() - direction),
            blocks.memory(due),
            blocks.offset(due) + halfStart(blocks.length(due), direction),
            halfLength(blocks.length(due), direction));
      }
      exchange.awaitReceived(team.rank(team.me() - 1), 0);
      exchange.awaitReceived(team.rank(team.me() + 1), 0);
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
