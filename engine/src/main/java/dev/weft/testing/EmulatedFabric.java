package dev.weft.testing;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.config.DeviceMatrix;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.group.DefaultGroupFactory;
import dev.weft.internal.transport.TransportFactory;
import dev.weft.internal.transport.emulated.EmulatedNetwork;
import dev.weft.internal.transport.verbs.ByteCounts;
import dev.weft.internal.transport.verbs.ByteCounts.Way;
import dev.weft.internal.transport.verbs.VerbsTransport;
import dev.weft.internal.transport.verbs.setup.VerbsBootstrap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * RDMA devices and cables inside this JVM, on which ranks run the real verbs transport as threads.
 * It enforces the rules of its profile and can inject faults. It carries one job at a time, and is
 * safe for use by several threads.
 *
 * {@snippet :
 * EmulatedFabric fabric = EmulatedFabric.ring(4, EmulatedFabric.Profile.UC, 2);
 * fabric.failCompletion(1, 20, 12);
 * fabric.ranks().run(world -> train(world));   // throws a WeftException
 * }
 */
public final class EmulatedFabric {
  /** What the devices can do. */
  public enum Profile {
    /** Reliable connections with remote writes, as on InfiniBand and RoCE. */
    RC,
    /** Unreliable connections with send and receive only, and at most 10 of them on a device. */
    UC
  }

  private final DeviceMatrix matrix;
  private final boolean ring;
  private final EmulatedNetwork network;
  private final Map<Integer, ByteCounts> counts = new ConcurrentHashMap<>();

  private EmulatedFabric(int ranks, Profile profile, int cables, boolean ring) {
    if (ranks < 1) {
      throw new IllegalArgumentException("a fabric needs at least 1 rank, not " + ranks);
    }
    if (profile == null) {
      throw new IllegalArgumentException("the profile is null; pass Profile.RC or Profile.UC");
    }
    if (cables < 1 || cables > DeviceMatrix.MOST_CABLES) {
      throw new IllegalArgumentException(
          "a pair of ranks has 1 to " + DeviceMatrix.MOST_CABLES + " cables, not " + cables);
    }
    this.ring = ring;
    matrix = EmulatedNetwork.matrix(ranks, cables, ring);
    network = new EmulatedNetwork(profile == Profile.RC).wire(matrix);
  }

  /**
   * Cables every rank to every other.
   *
   * @param ranks the number of ranks, at least 1
   * @param profile what the devices can do
   * @param cables the cables between two ranks, 1 to 4
   * @return the fabric
   */
  public static EmulatedFabric mesh(int ranks, Profile profile, int cables) {
    return new EmulatedFabric(ranks, profile, cables, false);
  }

  /**
   * Cables every rank to its two neighbours. Two or three ranks run as a ring as well.
   *
   * @param ranks the number of ranks, at least 1
   * @param profile what the devices can do
   * @param cables the cables between two neighbours, 1 to 4
   * @return the fabric
   */
  public static EmulatedFabric ring(int ranks, Profile profile, int cables) {
    return new EmulatedFabric(ranks, profile, cables, true);
  }

  /** {@return a job with a thread for each rank of this fabric} */
  public LocalRanks ranks() {
    return LocalRanks.of(matrix.size()).joinedBy(this::join);
  }

  /**
   * Joins one rank, as {@link dev.weft.Weft#init(Config)} does, for a caller with its own threads.
   *
   * @param config the rank's settings, whose transport and device matrix are ignored
   * @return the world group
   */
  public Group join(Config config) {
    return join(config, false);
  }

  /**
   * Joins one rank of an elastic job, as {@link dev.weft.Weft#join(Config)} does. A newcomer gets
   * the devices of the rank that its settings name.
   *
   * @param config the rank's settings, whose transport and device matrix are ignored
   * @return the world group
   */
  public Group joinElastic(Config config) {
    return join(config, true);
  }

  private Group join(Config config, boolean elastic) {
    Config wired = ring ? config.toBuilder().set("WEFT_VERBS_RING", "1").build() : config;
    return DefaultGroupFactory.joinOverVerbs(wired, elastic, this::prepare);
  }

  /**
   * Loses one message. On UC its sender sees success; on RC, that its retries were exceeded. The
   * transport's own credits and requests are messages too, but the probes at start-up are not.
   *
   * @param from the sending rank
   * @param to the receiving rank
   * @param nth which message from now on, counted from 0
   */
  public void dropMessage(int from, int to, long nth) {
    requireCable(from, to);
    network.faults().dropMessage(from, to, requireCount(nth));
  }

  /**
   * Fails one completion, of a send or a receive, and with it the queue pair.
   *
   * @param rank the rank that gets the completion
   * @param nth which completion from now on, counted from 0
   * @param status an {@code ibv_wc_status} above 0, such as 12 for "retries exceeded"
   */
  public void failCompletion(int rank, long nth, int status) {
    if (status < 1) {
      throw new IllegalArgumentException("an error status is above 0, not " + status);
    }
    network.faults().failCompletion(requireRank(rank), requireCount(nth), status);
  }

  /**
   * Pulls every cable between two ranks for good, which takes the ports at both ends down.
   *
   * @param rank one rank
   * @param peer the other
   */
  public void unplug(int rank, int peer) {
    requireCable(rank, peer);
    network.setPlugged(rank, peer, false);
  }

  /** {@return how many lost messages and failed completions have yet to happen} */
  public int pendingFaults() {
    return network.faults().pending();
  }

  /**
   * Counts what a rank's devices read from, or wrote to, the caller's own memory.
   *
   * @param rank a rank of the current or latest job
   * @return the bytes sent and received with no copy
   */
  public long directBytes(int rank) {
    return count(rank, Way.SENT_DIRECT) + count(rank, Way.RECEIVED_DIRECT);
  }

  /**
   * Counts what a rank copied to or from staging frames. Messages of up to 16 KiB do not count.
   *
   * @param rank a rank of the current or latest job
   * @return the bytes copied
   */
  public long stagedBytes(int rank) {
    return count(rank, Way.SENT_STAGED) + count(rank, Way.RECEIVED_STAGED);
  }

  private TransportFactory.Setup prepare(ControlChannel control) {
    int rank =
        control.slots().isEmpty()
            ? control.rank()
            : requireRank(control.slots().get(control.rank()));
    VerbsBootstrap bootstrap = new VerbsBootstrap(control, network.fabricOf(rank), matrix);
    return () -> {
      network.faults().setStarting(rank, true);
      VerbsTransport transport = bootstrap.agree();
      network.faults().setStarting(rank, false);
      counts.put(rank, transport.byteCounts());
      return transport;
    };
  }

  private long count(int rank, Way way) {
    ByteCounts bytes = counts.get(requireRank(rank));
    return bytes == null ? 0 : bytes.bytes(way);
  }

  private void requireCable(int rank, int peer) {
    if (matrix.devices(requireRank(rank), requireRank(peer)).isEmpty()) {
      throw new IllegalArgumentException("rank " + rank + " has no cable to rank " + peer);
    }
  }

  private int requireRank(int rank) {
    if (rank < 0 || rank >= matrix.size()) {
      throw new IllegalArgumentException(
          "this fabric has ranks 0 to " + (matrix.size() - 1) + ", not " + rank);
    }
    return rank;
  }

  private static long requireCount(long nth) {
    if (nth < 0) {
      throw new IllegalArgumentException("faults are counted from 0, not " + nth);
    }
    return nth;
  }
}
