package dev.weft.internal.algorithm;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.transport.Link;
import java.lang.foreign.MemorySegment;

/**
 * {@link Algorithm#WHOLE} for two ranks and a tiny buffer, where slicing and queueing would cost as
 * much as the exchange. It sends and expects the same message as the general path, so the peer may
 * take either. It has two halves, so that the caller's bookkeeping overlaps the message's flight.
 */
public final class TwoRankFastPath {
  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final int peer;

  TwoRankFastPath(Exchange exchange, ReceiveReducer reducer, int rank) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.peer = 1 - rank;
  }

  public void send(long stamp, long extent, MemorySegment in, long bytes) {
    exchange.begin(stamp, extent, extent);
    exchange.queue(peer).send(in, 0, bytes, false, false);
  }

  /**
   * Folds the peer's message.
   *
   * @param now a reading of the clock since {@link #send}
   * @return the clock at the last poll, which serves as the time of completion
   */
  public long finish(
      MemorySegment in, MemorySegment out, long bytes, DType type, ReduceOp op, long now) {
    reducer.begin(type, op, bytes);
    Reducer kernels = reducer.kernels(2);
    PeerQueue queue = exchange.queue(peer);
    if (queue.settle()) {
      now = exchange.awaitArrival(queue, now);
      if (queue.peek(bytes) == bytes) {
        Link link = queue.link;
        if (peer == 0) {
          kernels.pair(link.peeked(), link.peekedOffset(), in, 0, out, 0, bytes);
        } else {
          kernels.pair(in, 0, link.peeked(), link.peekedOffset(), out, 0, bytes);
        }
        link.consume(bytes);
        queue.finish();
        return now;
      }
    }
    exchange.polled(peer);
    reducer.overwritingSends().foldPeer(peer, peer == 0, in, 0, out, 0, bytes, 2);
    exchange.awaitAll();
    return System.nanoTime();
  }
}
