package dev.weft.internal.group;

import dev.weft.WeftException;
import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.config.TransportChoice;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.TransportFactory;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.List;

/** Starts the transports of a {@link TransportPlan}, and picks the best of them for each pair. */
final class TransportSelector implements AutoCloseable {
  private final List<Transport> preferred;
  private final Transport fallback;
  private boolean gaveUpRdma;

  /** All the members that start the job must call it. */
  TransportSelector(ControlChannel control, TransportPlan plan, boolean rdmaIsOptional) {
    // Sized now, so that a full heap cannot keep a started transport out of it.
    preferred = new ArrayList<>(plan.preferred().size());
    fallback = plan.fallback().prepare(control).agree();
    try {
      if (control.size() > 1) {
        for (TransportFactory factory : plan.preferred()) {
          start(factory.prepare(control), rdmaIsOptional);
        }
      }
      for (int peer = 0; peer < control.size(); peer++) {
        if (peer != control.rank()) {
          addPeer(peer);
        }
      }
      if (plan.choice() == TransportChoice.SHM) {
        requireOneHost(control);
      }
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  private void start(TransportFactory.Setup setup, boolean optional) {
    try {
      preferred.add(setup.agree());
    } catch (WeftException e) {
      // Every rank gets a verdict on the hardware alike. The subclasses are about lost ranks.
      if (!optional || !e.getClass().equals(WeftException.class)) {
        throw e;
      }
      gaveUpRdma = true;
      EventLoop.log(Level.WARNING, "Weft uses TCP until the job grows again. " + e.getMessage());
    }
  }

  /** Whether the epoch runs without RDMA, because a cable that was cut still does not work. */
  boolean hasGivenUpRdma() {
    return gaveUpRdma;
  }

  boolean isFallback(Transport transport) {
    return transport.equals(fallback);
  }

  /**
   * The transport of two members of a group, which avoids the cables that the group knows as cut.
   */
  Transport between(GroupId group, int rank, int other) {
    return group.isCut(rank, other) ? fallback : between(rank, other);
  }

  private void addPeer(int peer) {
    fallback.addPeer(peer);
    for (Transport transport : preferred) {
      transport.addPeer(peer);
    }
  }

  Transport between(int rank, int other) {
    for (int i = 0; i < preferred.size(); i++) {
      if (preferred.get(i).connects(rank, other)) {
        return preferred.get(i);
      }
    }
    return fallback;
  }

  GroupTopology layout(List<Integer> members, int rank, boolean reproducible, HostTable hosts) {
    int[] islands =
        EquivalenceClasses.of(members, (one, other) -> between(one, other).sharesMemory());
    return new GroupTopology(rank, islands, cabling(members, hosts), reproducible);
  }

  private GroupTopology.Cabling cabling(List<Integer> members, HostTable hosts) {
    if (isRing(members)) {
      return GroupTopology.Cabling.RING;
    }
    for (Transport transport : preferred) {
      if (!transport.sharesMemory()) {
        return GroupTopology.Cabling.MESH;
      }
    }
    for (int member : members) {
      if (!hosts.together(members.getFirst(), member)) {
        return GroupTopology.Cabling.SWITCH;
      }
    }
    // Loopback is no link to keep full. There it pays more to keep the chunks in cache.
    return GroupTopology.Cabling.LOOPBACK;
  }

  /**
   * Whether a group keeps to its neighbours. A subgroup of a ring may lack cables between some of
   * them, and uses TCP there.
   */
  private boolean isRing(List<Integer> members) {
    for (Transport transport : preferred) {
      if (transport.prefersRing() || (!transport.sharesMemory() && needsFallback(members))) {
        return true;
      }
    }
    return false;
  }

  private boolean needsFallback(List<Integer> members) {
    for (int i = 0; i < members.size(); i++) {
      for (int j = 0; j < i; j++) {
        if (between(members.get(i), members.get(j)) == fallback) {
          return true;
        }
      }
    }
    return false;
  }

  private void requireOneHost(ControlChannel control) {
    for (int other = 1; other < control.size(); other++) {
      if (!between(0, other).sharesMemory()) {
        throw new IllegalArgumentException(
            ("WEFT_TRANSPORT is shm, but rank %d on %s shares no memory with rank 0 on %s; use auto,"
                    + " or run them as one user in one process namespace of one Linux host")
                .formatted(other, control.hostName(other), control.hostName(0)));
      }
    }
  }

  @Override
  public void close() {
    for (int i = preferred.size() - 1; i >= 0; i--) {
      preferred.get(i).close();
    }
    fallback.close();
  }
}
