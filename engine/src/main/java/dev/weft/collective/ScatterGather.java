package dev.weft.collective;

import static dev.weft.collective.AlgorithmTable.CHUNK_BYTES;

/**
 * A reduce in which no partial result travels. Every rank but the root folds one share and sends
 * the root its result, so each rank sends and receives one buffer, as in a chain.
 */
final class ScatterGather {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Scratch scratch;

  /** Share k belongs to the rank k + 1 places after the root. */
  private final Blocks shares = new Blocks();

  ScatterGather(Exchange exchange, Reducer reducer, Scratch scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void reduce(Team team, Blocks in, Blocks out, int root, int divisor) {
    shares.divide(in.memory(0), in.offset(0), in.length(0), team.size() - 1);
    long longest = shares.longest();
    sendInputs(team, root, 0);
    for (long start = 0; start < longest; start += CHUNK_BYTES) {
      if (start + CHUNK_BYTES < longest) {
        sendInputs(team, root, start + CHUNK_BYTES);
      }
      if (team.me() == root) {
        receiveResults(team, out, start);
      } else {
        foldAndSend(team, root, start, divisor);
      }
    }
    shares.clear();
  }

  private void sendInputs(Team team, int root, long start) {
    for (int step = 1; step < team.size(); step++) {
      int owner = team.wrap(team.me() + step);
      if (owner != root) {
        int share = team.wrap(owner - root - 1);
        exchange.sendOperand(
            team.rank(owner),
            shares.memory(share),
            shares.chunkOffset(share, start),
            shares.chunk(share, start, CHUNK_BYTES));
      }
    }
  }

  private void foldAndSend(Team team, int root, long start, int divisor) {
    int share = team.wrap(team.me() - root - 1);
    long offset = shares.chunkOffset(share, start);
    long bytes = shares.chunk(share, start, CHUNK_BYTES);
    long slot = start % (2 * CHUNK_BYTES);
    exchange.awaitSent(team.rank(root), 1);
    reducer.foldTeam(team, shares.memory(share), offset, scratch.get(), slot, bytes, divisor);
    exchange.sendCopy(team.rank(root), scratch.get(), slot, bytes);
  }

  private void receiveResults(Team team, Blocks out, long start) {
    for (int share = 0; share < shares.count(); share++) {
      exchange.receive(
          team.rank(team.me() + 1 + share),
          out.memory(0),
          out.offset(0) + shares.chunkOffset(share, start) - shares.offset(0),
          shares.chunk(share, start, CHUNK_BYTES));
    }
  }
}
