package dev.weft.internal.transport.verbs;

import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** Links over RDMA queue pairs. Two ranks connect when both first open a link to each other. */
public final class VerbsTransport implements Transport {
  private static final long LARGEST_WINDOW = 1 << 20;
  private static final long SMALLEST_WINDOW = 256 << 10;
  private static final long SUSPECT_DISCONNECT_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final VerbsContext context;

  private final Map<Integer, VerbsConnection> connections = new ConcurrentHashMap<>();
  private final ProgressThread progress;
  private int cabledPeers;
  private boolean closed;

  /** Closing is repeated if it runs out of memory before this. */
  private boolean freed;

  /** Starts with no peers. It owns the context once it has returned. */
  public VerbsTransport(VerbsContext context) {
    this.context = context;
    progress =
        new ProgressThread(context.control().rank(), connections.values(), context.ports().all());
    progress.start();
  }

  @Override
  public String name() {
    return "verbs";
  }

  /** Whether the job runs the RC profile, and not UC. */
  public boolean isReliable() {
    return context.reliable();
  }

  public ByteCounts byteCounts() {
    return context.byteCounts();
  }

  @Override
  public synchronized void addPeer(int peer) {
    context.wiring().add(peer, Capabilities.of(context.control(), peer));
    cabledPeers += connects(context.control().rank(), peer) ? 1 : 0;
  }

  @Override
  public boolean connects(int rank, int other) {
    return !context.wiring().devices(rank, other).isEmpty();
  }

  @Override
  public synchronized boolean isCutFrom(int peer) {
    for (Port port : closed ? List.<Port>of() : context.cablesTo(peer)) {
      if (!port.device().isUp()) {
        return true;
      }
    }
    return false;
  }

  @Override
  public boolean prefersRing() {
    return context.prefersRing();
  }

  @Override
  public synchronized Link open(Lane lane, int peer) {
    int rank = context.control().rank();
    if (closed) {
      throw new IllegalStateException("the verbs transport is closed");
    }
    if (!connects(rank, peer)) {
      throw new IllegalArgumentException("rank " + rank + " has no cable to rank " + peer);
    }
    // One busy group can fill half the pool in each direction.
    int sharers = Math.clamp(lane.members() - 1L, 1, cabledPeers);
    long share = Long.highestOneBit(FramePool.BYTES / 2 / sharers);
    return connections
        .computeIfAbsent(peer, _ -> new VerbsConnection(context, peer))
        .open(lane.id(), Math.clamp(share, SMALLEST_WINDOW, LARGEST_WINDOW));
  }

  @Override
  public synchronized void close() {
    if (freed) {
      return;
    }
    closed = true;
    progress.stop();
    try {
      disconnect();
    } finally {
      connections.values().forEach(VerbsConnection::close);
      context.close();
      freed = true;
    }
    System.getLogger("dev.weft")
        .log(
            System.Logger.Level.DEBUG,
            () -> "Verbs bytes of rank " + context.control().rank() + ": " + byteCounts());
  }

  /**
   * Lets the last acknowledgements leave, without which a peer's call could not end. They may need
   * credits from a peer that is paused.
   */
  private void disconnect() {
    List<VerbsConnection> waiting = new ArrayList<>(connections.values());
    long start = System.nanoTime();
    long limit = context.control().liveness().toNanos();
    while (true) {
      long waited = System.nanoTime() - start;
      waiting.removeIf(
          connection ->
              connection.disconnect()
                  || waited > (connection.isSuspect() ? SUSPECT_DISCONNECT_NANOS : limit));
      if (waiting.isEmpty()) {
        return;
      }
      LockSupport.parkNanos(Math.clamp(waited / 16, 100_000, 5_000_000));
    }
  }
}
