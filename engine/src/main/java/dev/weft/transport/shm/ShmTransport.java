package dev.weft.transport.shm;

import dev.weft.bootstrap.Peers;
import dev.weft.transport.Lane;
import dev.weft.transport.Link;
import dev.weft.transport.Transport;

/** Links between processes of one host, through memory that both have mapped. */
public final class ShmTransport implements Transport {
  /** Ranks with different values of this variable never share memory. */
  public static final String HOST_ID = "WEFT_HOST_ID";

  private final Peers peers;
  private final HostProbe hosts;

  private ShmTransport(Peers peers) {
    this.peers = peers;
    this.hosts = new HostProbe(peers);
  }

  /** Finds which ranks share memory. Every rank must call it, and it waits for them all. */
  public static Transport start(Peers peers) {
    return new ShmTransport(peers);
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
    if (peer == peers.rank() || !connects(peers.rank(), peer)) {
      throw new IllegalArgumentException(
          "Rank " + peers.rank() + " has no shared-memory link to rank " + peer);
    }
    return new ShmLink(peers, lane, peer, hosts.process(peer));
  }

  @Override
  public void close() {
    // The links own all the memory.
  }
}
