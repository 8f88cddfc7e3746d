package dev.weft.internal.transport.tcp;

import dev.weft.internal.net.ByteStream;
import dev.weft.internal.transport.Delivery;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Tells whether the bytes sent on one link have reached the peer's host, from the counts that both
 * ends exchange as {@link Receipts}. A peer that closes with input unread sends a last receipt
 * unasked, and a kernel resets such a connection when its process ends. So a connection that ends
 * in good order has delivered everything, unless a receipt says otherwise.
 */
final class TcpDelivery implements Delivery {
  private static final long NO_RECEIPT = -1;

  final int peer;
  final long lane;

  private final StripedStream sockets;
  private final Receipts receipts;
  private final GracefulCloser closer;

  // The receiving side.
  private volatile boolean receiving = true;
  private volatile boolean open = true;
  private volatile long receivedAtEnd;

  // The sending side.
  private volatile long confirmed = NO_RECEIPT;
  private volatile boolean peerStopped;
  private volatile boolean peerForgot;
  private volatile boolean endedInOrder;
  private volatile @Nullable IOException reset;

  TcpDelivery(
      int peer, long lane, StripedStream sockets, Receipts receipts, GracefulCloser closer) {
    this.peer = peer;
    this.lane = lane;
    this.sockets = sockets;
    this.receipts = receipts;
    this.closer = closer;
  }

  @Override
  public long sent() {
    return sockets.written();
  }

  @Override
  public long confirmed() {
    return Math.max(confirmed, 0);
  }

  @Override
  public Status status(long mark) {
    boolean stopped = peerStopped;
    if (confirmed() >= mark) {
      return Status.DELIVERED;
    } else if (stopped) {
      return Status.REFUSED;
    } else if (reset != null) {
      return peerForgot ? Status.REFUSED : Status.BROKEN;
    } else if (peerForgot) {
      return Status.DELIVERED;
    } else if (confirmed == NO_RECEIPT) {
      return endedInOrder ? Status.DELIVERED : Status.UNCONFIRMED;
    }
    // While the peer can still be heard, its last receipt may be behind the end of the stream.
    return endedInOrder && receipts.isLost(peer) ? Status.DELIVERED : Status.INCOMPLETE;
  }

  @Override
  public void refresh() {
    if (!open) {
      closer.sweepSoon();
    }
    if (!receipts.isLost(peer)) {
      receipts.ask(this);
    } else if (open && reset == null) {
      try {
        endedInOrder = sockets.isAtEnd();
      } catch (IOException e) {
        reset = e;
      }
    }
  }

  @Override
  public void stopReceiving() {
    receiving = false;
  }

  @Override
  public String breakage() {
    IOException cause = reset;
    return "the TCP connection failed: " + (cause == null ? "" : cause.getMessage());
  }

  boolean isReceiving() {
    return receiving;
  }

  /** Whether an error on this connection may mean that bytes were lost. */
  boolean dependsOn(ByteStream stream) {
    return sockets.hasSentOn(stream);
  }

  /** How many bytes have been read here, or wait in the kernel. */
  synchronized long received() {
    return open ? sockets.consumed() + sockets.unread() : receivedAtEnd;
  }

  /** To be called before the sockets close. Repeating it is harmless. */
  void onLinkEnded() {
    long unread;
    synchronized (this) {
      unread = sockets.unread();
      receivedAtEnd = Math.max(receivedAtEnd, sockets.consumed() + unread);
      open = false;
      receiving = false;
    }
    if (unread > 0) {
      receipts.send(this);
    }
  }

  /** The last socket is closed; {@code error} is why one of them did not end in good order. */
  void onSocketsClosed(@Nullable IOException error) {
    if (error != null) {
      reset = error;
      return;
    }
    endedInOrder = true;
    if (status(sent()) == Status.DELIVERED) {
      receipts.remove(this);
    }
  }

  void onReceipt(long bytes, boolean last) {
    confirmed = Math.max(confirmed, bytes);
    peerStopped = peerStopped || last;
  }

  void onForgotten() {
    peerForgot = true;
  }
}
