package dev.weft.internal.transport.verbs;

import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.config.Settings;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Transport;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** Links over RDMA queue pairs. Two ranks connect when both first open a link to each other. */
public final class VerbsTransport implements Transport {
  private static final long LARGEST_WINDOW = 1 << 20;
  private static final long SMALLEST_WINDOW = 256 << 10;
  private static final long SUSPECT_GOODBYE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

  private final VerbsContext context;
  private final boolean prefersRing;
  private final int cabledPeers;
  private final Map<Integer, VerbsConnection> connections = new ConcurrentHashMap<>();
  private final ProgressThread progress;
  private boolean closed;

  /** Closing is repeated if it runs out of memory before this. */
  private boolean freed;

  VerbsTransport(VerbsContext context, boolean prefersRing) {
    this.context = context;
    this.prefersRing = prefersRing;
    int rank = context.peers().rank();
    int count = 0;
    for (int peer = 0; peer < context.peers().size(); peer++) {
      count += connects(rank, peer) ? 1 : 0;
    }
    cabledPeers = count;
    progress = new ProgressThread(rank, connections.values(), context.ports().all());
  }

  /** Starts on libibverbs. Collective: if one rank cannot start, every rank throws its reason. */
  public static VerbsTransport start(ControlChannel control) {
    return start(control, new Ibverbs(control.settings(), control.liveness()));
  }

  /** The devices that libibverbs can use; a {@link FabricException} if it cannot be loaded. */
  public static List<String> deviceNames(Settings settings) {
    return new Ibverbs(settings, Duration.ZERO).deviceNames();
  }

  /** Starts on the given fabric. Collective, like {@link #start(Peers)}. */
  public static VerbsTransport start(ControlChannel control, Fabric fabric) {
    return start(control, fabric, null);
  }

  /** Starts with a matrix, if there is one, in place of the file that the variables name. */
  public static VerbsTransport start(
      ControlChannel control, Fabric fabric, @Nullable DeviceMatrix matrix) {
    VerbsTransport transport = new VerbsBootstrap(control, fabric, matrix).run();
    try {
      transport.progress.start();
    } catch (OutOfMemoryError noThread) {
      transport.close();
      throw noThread;
    }
    return transport;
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
  public boolean connects(int rank, int other) {
    return !context.wiring().devices(rank, other).isEmpty();
  }

  @Override
  public boolean prefersRing() {
    return prefersRing;
  }

  @Override
  public synchronized Link open(Lane lane, int peer) {
    int rank = context.peers().rank();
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
      sayGoodbye();
    } finally {
      connections.values().forEach(VerbsConnection::close);
      context.close();
      freed = true;
    }
    System.getLogger("dev.weft")
        .log(
            System.Logger.Level.DEBUG,
            () -> "Verbs bytes of rank " + context.peers().rank() + ": " + byteCounts());
  }

  /**
   * Lets the last acknowledgements leave, without which a peer's call could not end. They may need
   * credits from a peer that is paused.
   */
  private void sayGoodbye() {
    List<VerbsConnection> waiting = new ArrayList<>(connections.values());
    long start = System.nanoTime();
    long limit = context.peers().liveness().toNanos();
    while (true) {
      long waited = System.nanoTime() - start;
      waiting.removeIf(
          connection ->
              connection.sayGoodbye()
                  || waited > (connection.isSuspect() ? SUSPECT_GOODBYE_NANOS : limit));
      if (waiting.isEmpty()) {
        return;
      }
      LockSupport.parkNanos(Math.clamp(waited / 16, 100_000, 5_000_000));
    }
  }
}
