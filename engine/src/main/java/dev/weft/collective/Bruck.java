package dev.weft.collective;

import dev.weft.kernel.Fold;
import java.lang.foreign.MemorySegment;

/**
 * Small collectives in ceil(log2 N) steps for any N. Each rank collects blocks in scratch, its own
 * first and then its predecessors', and every step doubles what it holds.
 */
final class Bruck {
  private final Exchange exchange;
  private final Reducer reducer;
  private final Scratch scratch;
  private final Blocks held = new Blocks();

  Bruck(Exchange exchange, Reducer reducer, Scratch scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.scratch = scratch;
  }

  void barrier(Team team) {
    for (int distance = 1; distance < team.size(); distance *= 2) {
      int from = team.rank(team.me() - distance);
      exchange.signal(team.rank(team.me() + distance), from);
      exchange.awaitReceived(from, 0);
    }
  }

  void allGather(Team team, Blocks in, Blocks out) {
    held.clear();
    long offset = 0;
    for (int back = 0; back < team.size(); back++) {
      long bytes = out.length(team.wrap(team.me() - back));
      held.add(scratch.get(), offset, bytes);
      offset += bytes;
    }
    collect(team, in);
    for (int back = 0; back < team.size(); back++) {
      held.copyTo(back, out, team.wrap(team.me() - back));
    }
  }

  /** Every rank folds all inputs in rank order, which gives the canonical result. */
  void allReduce(Team team, Blocks in, Blocks out, int divisor) {
    long bytes = in.length(0);
    held.clear();
    for (int back = 0; back < team.size(); back++) {
      held.add(scratch.get(), back * bytes, bytes);
    }
    collect(team, in);
    Fold fold = reducer.kernels(divisor);
    for (int position = 0; position < team.size(); position++) {
      fold.input(scratch.get(), held.offset(team.wrap(team.me() - position)));
    }
    fold.output(out.memory(0), out.offset(0));
    fold.run(bytes);
  }

  private void collect(Team team, Blocks in) {
    MemorySegment memory = scratch.get();
    in.copyTo(0, held, 0);
    for (int distance = 1; distance < team.size(); distance *= 2) {
      int blocks = Math.min(distance, team.size() - distance);
      int from = team.rank(team.me() - distance);
      long start = held.offset(distance);
      exchange.send(team.rank(team.me() + distance), memory, 0, end(blocks - 1));
      exchange.receive(from, memory, start, end(distance + blocks - 1) - start);
      exchange.awaitReceived(from, 0);
    }
  }

  private long end(int block) {
    return held.offset(block) + held.length(block);
  }
}
