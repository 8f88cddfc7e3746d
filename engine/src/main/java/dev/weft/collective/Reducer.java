package dev.weft.collective;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.kernel.Fold;
import dev.weft.transport.Link;
import java.lang.foreign.MemorySegment;

/** Folds peers' messages where the links lend them, as they arrive. */
final class Reducer implements AutoCloseable {
  /** The divisor of a fold that is not the last one of an average. */
  static final int PARTIAL = 1;

  private final Exchange exchange;
  private final long patienceNanos;
  private final Fold fold = new Fold();
  private DType type = DType.F32;
  private ReduceOp op = ReduceOp.SUM;
  private long callBytes;
  private boolean trailing;

  Reducer(Exchange exchange, long patienceNanos) {
    this.exchange = exchange;
    this.patienceNanos = patienceNanos;
  }

  void begin(DType type, ReduceOp op, long callBytes) {
    select(type, op);
    this.callBytes = callBytes;
  }

  void select(DType type, ReduceOp op) {
    this.type = type;
    this.op = op;
  }

  DType type() {
    return type;
  }

  ReduceOp op() {
    return op;
  }

  /** The kernels, set to the call's type and operator. */
  Fold kernels(int divisor) {
    fold.select(type, op, divisor);
    return fold;
  }

  /** Like {@link #kernels}, but a long call waits a moment for loops that are being compiled. */
  Fold kernelsFor(int inputs, int divisor) {
    kernels(divisor).expect(inputs, callBytes, patienceNanos);
    return fold;
  }

  /**
   * Says that the next fold may write over the source of the last {@link Exchange#sendCopy} to its
   * peers, so that it must stay behind what their links have taken.
   */
  Reducer trailingSends() {
    trailing = true;
    return this;
  }

  /** Folds one peer's next message with this rank's bytes. */
  void foldPeer(
      int peer,
      boolean peerFirst,
      MemorySegment own,
      long ownOffset,
      MemorySegment out,
      long outOffset,
      long bytes,
      int divisor) {
    Fold kernels = kernelsFor(2, divisor);
    Pipe pipe = exchange.pipe(peer);
    Link link = pipe.link;
    long done = 0;
    while (done < bytes) {
      long ready = ready(pipe, done, bytes);
      if (ready <= 0) {
        exchange.step();
        continue;
      }
      MemorySegment lent = link.lent();
      if (peerFirst) {
        kernels.pair(lent, link.lentOffset(), own, ownOffset + done, out, outOffset + done, ready);
      } else {
        kernels.pair(own, ownOffset + done, lent, link.lentOffset(), out, outOffset + done, ready);
      }
      link.consume(ready);
      done += ready;
      exchange.progressed();
    }
    while (bytes == 0 && pipe.peek(0) < 0) {
      exchange.step();
    }
    pipe.finish();
    trailing = false;
  }

  /** Folds the next message of every other member with this rank's bytes, in the team's order. */
  void foldTeam(
      Team team,
      MemorySegment own,
      long ownOffset,
      MemorySegment out,
      long outOffset,
      long bytes,
      int divisor) {
    Fold kernels = kernelsFor(team.size(), divisor);
    long done = 0;
    do {
      long ready = awaitReady(team, done, bytes);
      if (ready == 0) {
        break;
      }
      for (int position = 0; position < team.size(); position++) {
        if (position == team.me()) {
          kernels.input(own, ownOffset + done);
        } else {
          Link link = exchange.pipe(team.rank(position)).link;
          kernels.input(link.lent(), link.lentOffset());
        }
      }
      kernels.output(out, outOffset + done);
      kernels.run(ready);
      for (int step = 1; step < team.size(); step++) {
        exchange.pipe(team.rank(team.me() + step)).link.consume(ready);
      }
      done += ready;
      exchange.progressed();
    } while (done < bytes);
    for (int step = 1; step < team.size(); step++) {
      exchange.pipe(team.rank(team.me() + step)).finish();
    }
    trailing = false;
  }

  private long ready(Pipe pipe, long done, long bytes) {
    long lent = pipe.peek(bytes);
    return trailing ? Math.min(lent, pipe.overwritable() - done) : lent;
  }

  /**
   * Looks at every peer in each round, so that one who disagrees is seen behind one who is late.
   */
  private long awaitReady(Team team, long done, long bytes) {
    while (true) {
      long ready = bytes - done;
      for (int step = 1; step < team.size(); step++) {
        ready = Math.min(ready, ready(exchange.pipe(team.rank(team.me() + step)), done, bytes));
      }
      if (ready > 0 || (ready == 0 && bytes == 0)) {
        return ready;
      }
      exchange.step();
    }
  }

  @Override
  public void close() {
    fold.close();
  }
}
