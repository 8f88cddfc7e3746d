package dev.weft.transport.tcp;

import dev.weft.bootstrap.Peers;
import dev.weft.os.HeapReserve;
import dev.weft.transport.Lane;
import dev.weft.transport.Link;
import dev.weft.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Links between any two ranks, over connections that the side channel makes and authenticates. */
public final class TcpTransport implements Transport {
  /** How many connections each link spreads its bytes over. */
  public static final String STRIPES = "WEFT_TCP_STRIPES";

  static final int MOST_STRIPES = 16;

  private static final int SMALLEST_STAGING = 16 << 10;
  private static final int LARGEST_STAGING = 128 << 10;

  /** What one rank's inbound staging buffers of one lane may add up to. */
  private static final int LANE_BUDGET = 2 << 20;

  private final Peers peers;
  private final int stripes;
  private final Receipts receipts;

  /** Direct buffers are freed only by a collection, so those of closed links are used again. */
  private final List<Staging> spare = new ArrayList<>();

  private @Nullable Lingerer lingerer;

  private TcpTransport(Peers peers) {
    this.peers = peers;
    this.stripes = peers.variables().integer(STRIPES, 1, 1, MOST_STRIPES);
    this.receipts = Receipts.start(peers);
  }

  /** Reads the settings. It talks to nobody until a link is opened. */
  public static Transport start(Peers peers) {
    return new TcpTransport(peers);
  }

  @Override
  public String name() {
    return "tcp";
  }

  @Override
  public boolean connects(int rank, int other) {
    return true;
  }

  @Override
  public Link open(Lane lane, int peer) {
    int share = Integer.highestOneBit(LANE_BUDGET / Math.max(1, lane.members() - 1));
    int stagingBytes = Math.clamp(share, SMALLEST_STAGING, LARGEST_STAGING);
    Sockets sockets = new Sockets(peer);
    TcpDelivery delivery = new TcpDelivery(peer, lane.id(), sockets, receipts, lingerer());
    TcpLink link = new TcpLink(this, delivery, sockets, stripes, stagingBytes);
    // The peer may ask about the link as soon as it is connected.
    receipts.add(delivery);
    try {
      sockets.connect(peers, lane, stripes);
    } catch (RuntimeException | Error e) {
      HeapReserve.insist(link::sever);
      throw e;
    }
    return link;
  }

  @Override
  public void close() {
    Lingerer closing;
    synchronized (this) {
      spare.clear();
      closing = lingerer;
    }
    if (closing != null) {
      closing.closeAll();
    }
  }

  synchronized Lingerer lingerer() {
    if (lingerer == null) {
      lingerer = new Lingerer();
    }
    return lingerer;
  }

  synchronized Staging borrow(int capacity) {
    for (int i = spare.size() - 1; i >= 0; i--) {
      if (spare.get(i).capacity == capacity) {
        return spare.remove(i);
      }
    }
    return new Staging(capacity);
  }

  synchronized void giveBack(Staging staging) {
    spare.add(staging);
  }
}
