package dev.weft.collective;

import static dev.weft.collective.AlgorithmTable.CHUNK_BYTES;

import dev.weft.DType;
import dev.weft.kernel.Fold;
import java.lang.foreign.MemorySegment;

/**
 * Pipelines along a line of neighbours. A reduction folds in the line's order and carries F16 and
 * BF16 as F32, so a line that starts at rank 0 gives the canonical result.
 */
final class Chain {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Scratch scratch;

  Chain(Exchange exchange, Reducer reducer, Scratch scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void broadcast(Team team, Blocks data, int root) {
    int place = team.wrap(team.me() - root);
    int previous = team.rank(team.me() - 1);
    int chunks = (int) Math.ceilDiv(data.length(0), CHUNK_BYTES);
    for (int chunk = 0; chunk < chunks && place > 0; chunk++) {
      long start = chunk * CHUNK_BYTES;
      exchange.receive(
          previous, data.memory(0), data.offset(0) + start, data.chunk(0, start, CHUNK_BYTES));
    }
    for (int chunk = 0; chunk < chunks && place < team.size() - 1; chunk++) {
      long start = chunk * CHUNK_BYTES;
      if (place > 0) {
        exchange.awaitReceived(previous, chunks - chunk - 1);
      }
      exchange.send(
          team.rank(team.me() + 1),
          data.memory(0),
          data.offset(0) + start,
          data.chunk(0, start, CHUNK_BYTES));
    }
  }

  /** Folds the inputs along the line that ends at {@code last}, the only rank that uses out. */
  void reduce(Team team, Blocks in, Blocks out, int last, int divisor) {
    DType type = reducer.type();
    boolean half = type == DType.F16 || type == DType.BF16;
    if (half) {
      reducer.select(DType.F32, reducer.op());
    }
    long step = half ? CHUNK_BYTES / 2 : CHUNK_BYTES;
    for (long start = 0; start < in.length(0); start += step) {
      long bytes = in.chunk(0, start, step);
      long slot = start / step % 2 * CHUNK_BYTES;
      exchange.awaitSent(team.rank(team.me() + 1), 1);
      if (half) {
        Fold kernels = reducer.kernels(divisor);
        kernels.widen(type, in.memory(0), in.offset(0) + start, scratch.get(), slot, bytes / 2);
        pass(team, last, scratch.get(), slot, scratch.get(), slot, 2 * bytes, divisor);
        if (team.me() == last) {
          kernels.narrow(
              type, scratch.get(), slot, out.memory(0), out.offset(0) + start, bytes / 2);
        }
      } else if (team.me() == last) {
        pass(
            team,
            last,
            in.memory(0),
            in.offset(0) + start,
            out.memory(0),
            out.offset(0) + start,
            bytes,
            divisor);
      } else {
        pass(team, last, in.memory(0), in.offset(0) + start, scratch.get(), slot, bytes, divisor);
      }
    }
    exchange.awaitSent(team.rank(team.me() + 1), 0);
    reducer.select(type, reducer.op());
  }

  private void pass(
      Team team,
      int last,
      MemorySegment own,
      long ownOffset,
      MemorySegment sum,
      long sumOffset,
      long bytes,
      int divisor) {
    int next = team.rank(team.me() + 1);
    if (team.me() == team.wrap(last + 1)) {
      exchange.sendCopy(next, own, ownOffset, bytes);
      return;
    }
    int scale = team.me() == last ? divisor : Reducer.PARTIAL;
    reducer.foldPeer(team.rank(team.me() - 1), true, own, ownOffset, sum, sumOffset, bytes, scale);
    if (team.me() != last) {
      exchange.sendCopy(next, sum, sumOffset, bytes);
    }
  }
}
