package dev.weft.internal.transport.tcp;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.Linux;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Transport;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Links between any two ranks, over connections that the control plane makes and authenticates. */
public final class TcpTransport implements Transport {
  private static final int SMALLEST_STAGING = 16 << 10;
  private static final int LARGEST_STAGING = 128 << 10;

  /** What one rank's inbound staging buffers of one lane may add up to. */
  private static final int LANE_BUDGET = 2 << 20;

  private final ControlChannel control;
  private final int stripes;
  private final Receipts receipts;

  /** Direct buffers are freed only by a collection, so those of closed links are used again. */
  private final List<SocketBuffer> spare = new ArrayList<>();

  private @Nullable GracefulCloser closer;

  private TcpTransport(ControlChannel control) {
    this.control = control;
    this.stripes = control.settings().tcp().stripes();
    this.receipts = Receipts.start(control);
  }

  /** Reads the settings. It talks to nobody until a link is opened. */
  public static Transport start(ControlChannel control) {
    // Advice on stripes needs system calls. Binding them later could fail for good in a shortage.
    var unused = Linux.isAvailable();
    return new TcpTransport(control);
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
    StripedStream sockets =
        new StripedStream(peer, stripes, stripe -> control.connect(peer, topic(lane, stripe)));
    TcpDelivery delivery = new TcpDelivery(peer, lane.id(), sockets, receipts, closer());
    TcpLink link = new TcpLink(this, delivery, sockets, stagingBytes);
    // The peer may ask about the link as soon as it is connected.
    receipts.add(delivery);
    try {
      sockets.open();
    } catch (RuntimeException | Error e) {
      HeapReserve.insist(link::sever);
      throw e;
    }
    return link;
  }

  private static Topic topic(Lane lane, int stripe) {
    return new Topic(stripe == 0 ? "tcp" : "tcp".concat(Integer.toString(stripe)), lane.id());
  }

  @Override
  public void close() {
    GracefulCloser closing;
    synchronized (this) {
      spare.clear();
      closing = closer;
    }
    if (closing != null) {
      closing.closeAll();
    }
  }

  synchronized GracefulCloser closer() {
    if (closer == null) {
      closer = new GracefulCloser();
    }
    return closer;
  }

  synchronized SocketBuffer takeBuffer(int capacity) {
    for (int i = spare.size() - 1; i >= 0; i--) {
      if (spare.get(i).capacity == capacity) {
        return spare.remove(i);
      }
    }
    return new SocketBuffer(capacity);
  }

  synchronized void returnBuffer(SocketBuffer staging) {
    spare.add(staging);
  }
}
