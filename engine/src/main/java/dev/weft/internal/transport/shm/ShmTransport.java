package dev.weft.internal.transport.shm;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Transport;

/** Links between processes of one host, through memory that both have mapped. */
public final class ShmTransport implements Transport {
  private final ControlChannel control;
  private final HostProbe hosts;

  private ShmTransport(ControlChannel control) {
    this.control = control;
    this.hosts = new HostProbe(control);
  }

  /** Finds which ranks share memory. Every rank must call it, and it waits for them all. */
  public static Transport start(ControlChannel control) {
    return new ShmTransport(control);
  }

  @Override
  public String name() {
    return "shm";
  }

  @Override
  public boolean connects(int rank, int other) {
    return hosts.leader(rank) == hosts.leader(other);
  }

  @Override
  public Link open(Lane lane, int peer) {
    if (peer == control.rank() || !connects(control.rank(), peer)) {
      throw new IllegalArgumentException(
          "Rank " + control.rank() + " has no shared-memory link to rank " + peer);
    }
    return new ShmLink(control, lane, peer, hosts.process(peer));
  }

  @Override
  public void close() {
    // The links own all the memory.
  }
}
