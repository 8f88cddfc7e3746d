package dev.weft.collective;

import static dev.weft.collective.AlgorithmTable.CHUNK_BYTES;

import java.lang.foreign.MemorySegment;

/** Moves blocks between ranks that have no link, hop by hop, the shorter way round a ring. */
final class Relay {
  /** The bytes that one rank sends to another in an all-to-all. */
  interface Lengths {
    long between(int from, int to);

    long longest();
  }

  private final Exchange exchange;
  private final Scratch scratch;

  Relay(Exchange exchange, Scratch scratch) {
    this.exchange = exchange;
    this.scratch = scratch;
  }

  void gather(Team team, Blocks in, Blocks out, int root) {
    for (int from = 0; from < team.size(); from++) {
      move(team, from, root, in, 0, out, from, in.length(0));
    }
  }

  void scatter(Team team, Blocks in, Blocks out, int root) {
    for (int to = 0; to < team.size(); to++) {
      move(team, root, to, in, to, out, 0, out.length(0));
    }
  }

  /**
   * Moves one block; only its two ends read their {@link Blocks}. All ranks call this for the same
   * moves in the same order, and those off the path return at once.
   */
  void move(
      Team team, int from, int to, Blocks in, int inBlock, Blocks out, int outBlock, long bytes) {
    int me = team.me();
    if (from == to) {
      if (me == from) {
        in.copyTo(inBlock, out, outBlock);
      }
      return;
    }
    int direction = direction(team, to - from);
    if (team.wrap(direction * (me - from)) > team.wrap(direction * (to - from))) {
      return;
    }
    int previous = team.rank(me - direction);
    int next = team.rank(me + direction);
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
  void allToAll(Team team, Blocks in, Blocks out, Lengths lengths) {
    in.copyTo(team.me(), out, team.me());
    for (int distance = 1; distance < team.size(); distance++) {
      for (long start = 0; start < lengths.longest(); start += CHUNK_BYTES) {
        shift(team, distance, start, in, out, lengths);
      }
    }
  }

  private void shift(Team team, int distance, long start, Blocks in, Blocks out, Lengths lengths) {
    int direction = direction(team, distance);
    int hops = team.wrap(direction * distance);
    int block = team.wrap(team.me() + distance);
    MemorySegment held = in.memory(block);
    long offset = in.chunkOffset(block, start);
    long bytes = in.chunk(block, start, CHUNK_BYTES);
    for (int hop = 1; hop <= hops; hop++) {
      exchange.send(team.rank(team.me() + direction), held, offset, bytes);
      int origin = team.wrap(team.me() - direction * hop);
      bytes =
          Math.clamp(lengths.between(origin, team.wrap(origin + distance)) - start, 0, CHUNK_BYTES);
      held = hop == hops ? out.memory(origin) : scratch.get();
      offset = hop == hops ? out.chunkOffset(origin, start) : hop % 2 * CHUNK_BYTES;
      exchange.receive(team.rank(team.me() - direction), held, offset, bytes);
      exchange.awaitAll();
    }
  }

  private static int direction(Team team, int distance) {
    return 2 * team.wrap(distance) <= team.size() ? 1 : -1;
  }
}
