package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.SLICE_BYTES;

import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.function.IntFunction;

/**
 * Runs send, recv and sendRecv, one call at a time. Every slice's signature holds the length of the
 * whole message.
 */
public final class PointToPointExecutor implements SliceExecutor {
  private final int rank;
  private final Exchange exchange;
  private final Blocks input = new Blocks();
  private final Blocks output = new Blocks();

  public PointToPointExecutor(
      GroupTopology topology, IntFunction<Link> links, Waiter waiter, QueueCounters counters) {
    this.rank = topology.rank();
    this.exchange = new Exchange(topology.size(), links, waiter, counters);
  }

  /** Queues all slices first, so that neither direction of a sendRecv waits for the other. */
  @Override
  public void run(CallArguments call, long sequence) {
    long slices = slices(call, sequence);
    for (long slice = 0; slice < slices; slice++) {
      describe(call, slice, input, output);
      post(call, input, output);
    }
    input.clear();
    output.clear();
    exchange.awaitAll();
  }

  @Override
  public long slices(CallArguments call, long sequence) {
    CallLabel label = call.options().label();
    exchange.begin(
        call.stamp(sequence),
        CallSignature.labelledExtent(call.inBytes(), label),
        CallSignature.labelledExtent(call.outBytes(), label));
    return Math.max(1, Math.ceilDiv(Math.max(call.inBytes(), call.outBytes()), SLICE_BYTES));
  }

  @Override
  public void describe(CallArguments call, long slice, Blocks in, Blocks out) {
    describe(call.root(), call.in(), slice, in);
    describe(call.source(), call.out(), slice, out);
  }

  @Override
  public void runSlices(CallArguments call, long slices, SliceBuffers buffers) {
    if (isTwoWay(call)) {
      runBothWays(call, slices, buffers);
      return;
    }
    for (long slice = 0; slice < slices; slice++) {
      post(call, buffers.input(slice), buffers.output(slice));
      exchange.awaitAll();
      buffers.outputWritten(slice);
    }
  }

  @Override
  public void cutOffPeers() {
    // Peers only ever read the memory of a message.
  }

  @Override
  public List<Integer> awaitedPeers() {
    return exchange.awaitedPeers();
  }

  /** Whether a call both sends to and receives from other ranks. */
  private boolean isTwoWay(CallArguments call) {
    return call.root() != CallArguments.NO_RANK
        && call.source() != CallArguments.NO_RANK
        && call.root() != rank;
  }

  /** Neither direction may wait for the other: the peer may send everything before it receives. */
  private void runBothWays(CallArguments call, long slices, SliceBuffers buffers) {
    long sent = 0;
    long received = 0;
    post(call, buffers.input(0), buffers.output(0));
    while (sent < slices || received < slices) {
      if (sent < slices && !exchange.queue(call.root()).isSending()) {
        if (++sent < slices) {
          post(call, buffers.input(sent), output.clear());
        }
      } else if (received < slices && exchange.queue(call.source()).queuedReceives() == 0) {
        buffers.outputWritten(received);
        if (++received < slices) {
          post(call, input.clear(), buffers.output(received));
        }
      } else {
        exchange.step();
      }
    }
    exchange.awaitAll();
  }

  /** Starts to send and receive the pieces of a slice; either list may be empty. */
  private void post(CallArguments call, Blocks in, Blocks out) {
    if (call.root() == rank) {
      in.copyTo(0, out, 0);
      return;
    }
    if (in.count() > 0) {
      exchange.send(call.root(), in, 0);
    }
    if (out.count() > 0) {
      exchange.receive(call.source(), out, 0);
    }
  }

  private static void describe(int peer, MemorySegment buffer, long slice, Blocks piece) {
    long start = slice * SLICE_BYTES;
    piece.clear();
    if (peer != CallArguments.NO_RANK && (slice == 0 || start < buffer.byteSize())) {
      piece.add(buffer, start, Math.min(SLICE_BYTES, buffer.byteSize() - start));
    }
  }
}
