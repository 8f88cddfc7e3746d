package dev.weft.collective;

import java.lang.foreign.MemorySegment;

/**
 * All-reduce between partners at doubling distances. It needs a power of two of ranks, so the first
 * few even ranks hand their input to their odd neighbours and get the result back.
 */
final class Butterfly {
  private final Exchange exchange;
  private final Reducer reducer;

  Butterfly(Exchange exchange, Reducer reducer) {
    this.exchange = exchange;
    this.reducer = reducer;
  }

  /**
   * Reduces in log N steps that each move the whole buffer, or, with {@code halving}, in twice as
   * many that move two buffers in all.
   */
  void allReduce(Team team, Blocks in, Blocks out, int divisor, boolean halving) {
    int me = team.me();
    int seats = Integer.highestOneBit(team.size());
    int spare = team.size() - seats;
    MemorySegment result = out.memory(0);
    long offset = out.offset(0);
    long bytes = out.length(0);
    boolean paired = me < 2 * spare;
    if (paired && me % 2 == 0) {
      exchange.send(team.rank(me + 1), in, 0);
      exchange.receive(team.rank(me + 1), out, 0);
      return;
    }
    if (paired) {
      reducer.foldPeer(
          team.rank(me - 1),
          true,
          in.memory(0),
          in.offset(0),
          result,
          offset,
          bytes,
          Reducer.PARTIAL);
    } else {
      in.copyTo(0, out, 0);
    }
    int seat = paired ? me / 2 : me - spare;
    if (halving) {
      halve(team, seat, seats / 2, result, offset, bytes, divisor);
    } else {
      for (int distance = 1; distance < seats; distance *= 2) {
        int partner = rankAt(team, seat ^ distance);
        int scale = 2 * distance == seats ? divisor : Reducer.PARTIAL;
        exchange.sendCopy(partner, result, offset, bytes);
        // Both partners put the lower seat first, and so get the same bits.
        reducer
            .trailingSends()
            .foldPeer(
                partner, (seat & distance) != 0, result, offset, result, offset, bytes, scale);
        exchange.awaitSent(partner, 0);
      }
    }
    if (paired) {
      exchange.send(team.rank(me - 1), out, 0);
    }
  }

  private void halve(
      Team team, int seat, int distance, MemorySegment data, long offset, long bytes, int divisor) {
    int partner = rankAt(team, seat ^ distance);
    boolean upper = (seat & distance) != 0;
    long middle = Blocks.boundary(bytes, 1, 2);
    long kept = upper ? offset + middle : offset;
    long keptBytes = upper ? bytes - middle : middle;
    long given = upper ? offset : offset + middle;
    exchange.send(partner, data, given, bytes - keptBytes);
    reducer.foldPeer(
        partner,
        upper,
        data,
        kept,
        data,
        kept,
        keptBytes,
        distance == 1 ? divisor : Reducer.PARTIAL);
    if (distance > 1) {
      halve(team, seat, distance / 2, data, kept, keptBytes, divisor);
    }
    exchange.send(partner, data, kept, keptBytes);
    exchange.receive(partner, data, given, bytes - keptBytes);
    exchange.awaitReceived(partner, 0);
  }

  private static int rankAt(Team team, int seat) {
    int spare = team.size() - Integer.highestOneBit(team.size());
    return team.rank(seat < spare ? 2 * seat + 1 : seat + spare);
  }
}
