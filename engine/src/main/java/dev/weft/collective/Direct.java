package dev.weft.collective;

import java.lang.foreign.MemorySegment;

/**
 * Collectives in which every block goes straight to the rank that needs it. Reductions fold in the
 * team's order and round once. Each rank starts with its successor, so that no peer is a hot spot.
 */
final class Direct {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private long chunkBytes;

  Direct(Exchange exchange, Reducer reducer) {
    this.exchange = exchange;
    this.reducer = reducer;
  }

  void barrier(Team team) {
    for (int step = 1; step < team.size(); step++) {
      exchange.signal(team.rank(team.me() + step), team.rank(team.me() - step));
    }
    exchange.awaitAll();
  }

  /** Fills in the others' rows of a table that has one short row for each member. */
  void swap(Team team, MemorySegment table, long rowBytes) {
    for (int step = 1; step < team.size(); step++) {
      int from = team.wrap(team.me() - step);
      exchange.sendCopy(team.rank(team.me() + step), table, team.me() * rowBytes, rowBytes);
      exchange.receive(team.rank(from), table, from * rowBytes, rowBytes);
    }
    exchange.awaitAll();
  }

  /** Every rank folds all of every input. */
  void wholeAllReduce(Team team, Blocks in, Blocks out, int divisor) {
    for (int step = 1; step < team.size(); step++) {
      exchange.sendCopy(team.rank(team.me() + step), in.memory(0), in.offset(0), in.length(0));
    }
    reducer.trailingSends();
    fold(team, in, 0, out, divisor);
  }

  /**
   * Each rank folds one share and sends the result back. Inputs run two chunks ahead of results, so
   * a link carries I0 I1 R0 I2 R1 and so on, and a result is sent while it is still in cache.
   */
  void allReduce(Team team, Blocks in, Blocks out, int divisor) {
    inShares.divide(in.memory(0), in.offset(0), in.length(0), team.size());
    outShares.divide(out.memory(0), out.offset(0), out.length(0), team.size());
    chunkBytes = AlgorithmTable.directChunkBytes(team.size());
    long rounds = Math.max(1, Math.ceilDiv(inShares.longest(), chunkBytes));
    sendInputs(team, 0);
    if (rounds > 1) {
      sendInputs(team, chunkBytes);
    }
    for (long round = 0; round < rounds; round++) {
      foldAndReturn(team, round * chunkBytes, divisor);
      if (round + 2 < rounds) {
        sendInputs(team, (round + 2) * chunkBytes);
      }
      if (round > 0) {
        receiveResults(team, (round - 1) * chunkBytes);
      }
    }
    receiveResults(team, (rounds - 1) * chunkBytes);
    inShares.clear();
    outShares.clear();
  }

  void reduceScatter(Team team, Blocks in, Blocks out, int divisor) {
    sendBlocks(team, in);
    fold(team, in, team.me(), out, divisor);
  }

  void reduce(Team team, Blocks in, Blocks out, int root, int divisor) {
    if (team.me() == root) {
      fold(team, in, 0, out, divisor);
    } else {
      exchange.send(team.rank(root), in, 0);
    }
  }

  void allGather(Team team, Blocks in, Blocks out) {
    sendToAll(team, in);
    receiveBlocks(team, out);
    in.copyTo(0, out, team.me());
  }

  /** Like {@link #allGather}, when this rank's block is in its place already. */
  void allGatherInPlace(Team team, Blocks blocks) {
    for (int step = 1; step < team.size(); step++) {
      exchange.send(team.rank(team.me() + step), blocks, team.me());
    }
    receiveBlocks(team, blocks);
  }

  void allToAll(Team team, Blocks in, Blocks out) {
    sendBlocks(team, in);
    receiveBlocks(team, out);
    in.copyTo(team.me(), out, team.me());
  }

  void broadcast(Team team, Blocks data, int root) {
    if (team.me() == root) {
      sendToAll(team, data);
    } else {
      exchange.receive(team.rank(root), data, 0);
    }
  }

  void gather(Team team, Blocks in, Blocks out, int root) {
    if (team.me() == root) {
      receiveBlocks(team, out);
      in.copyTo(0, out, root);
    } else {
      exchange.send(team.rank(root), in, 0);
    }
  }

  void scatter(Team team, Blocks in, Blocks out, int root) {
    if (team.me() == root) {
      sendBlocks(team, in);
      in.copyTo(root, out, 0);
    } else {
      exchange.receive(team.rank(root), out, 0);
    }
  }

  private void fold(Team team, Blocks in, int block, Blocks out, int divisor) {
    reducer.foldTeam(
        team,
        in.memory(block),
        in.offset(block),
        out.memory(0),
        out.offset(0),
        in.length(block),
        divisor);
  }

  private void sendToAll(Team team, Blocks data) {
    for (int step = 1; step < team.size(); step++) {
      exchange.send(team.rank(team.me() + step), data, 0);
    }
  }

  private void sendBlocks(Team team, Blocks blocks) {
    for (int step = 1; step < team.size(); step++) {
      int position = team.wrap(team.me() + step);
      exchange.send(team.rank(position), blocks, position);
    }
  }

  private void receiveBlocks(Team team, Blocks blocks) {
    for (int step = 1; step < team.size(); step++) {
      int position = team.wrap(team.me() + step);
      exchange.receive(team.rank(position), blocks, position);
    }
  }

  private void sendInputs(Team team, long start) {
    for (int step = 1; step < team.size(); step++) {
      int share = team.wrap(team.me() + step);
      exchange.sendOperand(
          team.rank(share),
          inShares.memory(share),
          inShares.chunkOffset(share, start),
          inShares.chunk(share, start, chunkBytes));
    }
  }

  private void foldAndReturn(Team team, long start, int divisor) {
    int me = team.me();
    MemorySegment result = outShares.memory(me);
    long offset = outShares.chunkOffset(me, start);
    long bytes = outShares.chunk(me, start, chunkBytes);
    reducer.foldTeam(
        team, inShares.memory(me), inShares.chunkOffset(me, start), result, offset, bytes, divisor);
    for (int step = 1; step < team.size(); step++) {
      exchange.send(team.rank(me + step), result, offset, bytes);
    }
  }

  private void receiveResults(Team team, long start) {
    for (int step = 1; step < team.size(); step++) {
      int share = team.wrap(team.me() + step);
      exchange.receive(
          team.rank(share),
          outShares.memory(share),
          outShares.chunkOffset(share, start),
          outShares.chunk(share, start, chunkBytes));
    }
  }
}
