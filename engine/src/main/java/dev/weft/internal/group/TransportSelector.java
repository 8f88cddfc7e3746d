package dev.weft.internal.group;

import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.config.TransportChoice;
import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.shm.ShmTransport;
import dev.weft.internal.transport.tcp.TcpTransport;
import dev.weft.internal.transport.verbs.VerbsTransport;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Picks each pair's transport: shared memory, then RDMA, then TCP, among those in use. */
final class TransportSelector implements AutoCloseable {
  private final Transport tcp;
  private @Nullable Transport shm;
  private @Nullable Transport verbs;

  /** A {@code fabric} stands in for libibverbs. */
  TransportSelector(
      ControlChannel control,
      TransportChoice choice,
      @Nullable Function<ControlChannel, Transport> fabric) {
    tcp = TcpTransport.start(control);
    try {
      if (control.size() > 1 && choice != TransportChoice.TCP && choice != TransportChoice.VERBS) {
        shm = ShmTransport.start(control);
      }
      if (choice == TransportChoice.SHM) {
        requireOneIsland(control);
      }
      if (control.size() > 1
          && (choice == TransportChoice.VERBS || choice == TransportChoice.SHM_THEN_VERBS)) {
        verbs = fabric == null ? VerbsTransport.start(control) : fabric.apply(control);
      }
    } catch (RuntimeException | Error e) {
      close();
      throw e;
    }
  }

  Transport between(int rank, int other) {
    if (shm != null && shm.connects(rank, other)) {
      return shm;
    }
    return verbs != null && verbs.connects(rank, other) ? verbs : tcp;
  }

  GroupTopology layout(List<Integer> members, int rank, boolean reproducible) {
    int[] islands = EquivalenceClasses.of(members, (one, other) -> between(one, other) == shm);
    return new GroupTopology(rank, islands, isRing(members), reproducible);
  }

  /**
   * Whether a group keeps to its neighbours. A subgroup of a ring may lack cables between some of
   * them, and uses TCP there.
   */
  private boolean isRing(List<Integer> members) {
    if (verbs == null) {
      return false;
    }
    for (int i = 0; i < members.size() && !verbs.prefersRing(); i++) {
      for (int j = 0; j < i; j++) {
        if (between(members.get(i), members.get(j)) == tcp) {
          return true;
        }
      }
    }
    return verbs.prefersRing();
  }

  private void requireOneIsland(ControlChannel control) {
    for (int other = 1; other < control.size(); other++) {
      if (between(0, other) != shm) {
        throw new IllegalArgumentException(
            ("WEFT_TRANSPORT is shm, but rank %d on %s shares no memory with rank 0 on %s; use auto,"
                    + " or run them as one user in one process namespace of one Linux host")
                .formatted(other, control.hostName(other), control.hostName(0)));
      }
    }
  }

  @Override
  public void close() {
    if (verbs != null) {
      verbs.close();
    }
    if (shm != null) {
      shm.close();
    }
    tcp.close();
  }
}
