package dev.weft.internal.transport.shm;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.memory.ProcessId;
import dev.weft.internal.transport.GroupMemory;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.PeerTable;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.TransportFactory;

/** Links between processes of one host, through memory that both have mapped. */
public final class ShmTransport implements Transport {
  private final ControlChannel control;
  private final PeerTable<ProcessId> processes = new PeerTable<>();

  /** The agreed hosts: for each rank, the lowest rank that shares memory with it. */
  private final int[] leaders;

  ShmTransport(ControlChannel control, int[] leaders) {
    this.control = control;
    this.leaders = leaders;
    processes.put(control.rank(), ProcessId.SELF);
  }

  /** The {@link TransportFactory} of this transport. */
  public static TransportFactory.Setup prepare(ControlChannel control) {
    return new HostProbe(control);
  }

  @Override
  public String name() {
    return "shm";
  }

  @Override
  public void addPeer(int peer) {
    processes.put(peer, ShmDescription.of(control, peer).process());
  }

  @Override
  public boolean connects(int rank, int other) {
    return host(rank) == host(other);
  }

  @Override
  public boolean sharesMemory() {
    return true;
  }

  @Override
  public Link open(Lane lane, int peer) {
    ProcessId process = processes.get(peer);
    if (process == null || peer == control.rank() || !connects(control.rank(), peer)) {
      throw new IllegalArgumentException(
          "Rank " + control.rank() + " has no shared-memory link to rank " + peer);
    }
    return new ShmLink(this, control, lane, peer, process);
  }

  GroupMemory openGroupMemory() {
    return new ShmGroupMemory(control.rank(), processes);
  }

  @Override
  public void close() {
    // Links and groups own all the memory.
  }

  /** A member that is unknown here, or had no part in the agreement, is a host of its own. */
  private int host(int rank) {
    return rank < leaders.length && processes.get(rank) != null ? leaders[rank] : -1 - rank;
  }
}
