package dev.weft.internal.transport.verbs;

import dev.weft.internal.transport.Delivery;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether the peer holds what a link has sent, which is so once the peer has returned the
 * credits of its frames. A send's completion is no proof, because UC also completes a frame that
 * was lost. The connection's lock guards it.
 */
final class VerbsDelivery implements Delivery {
  private final VerbsConnection connection;

  /** The frames that carried the parts. Their counts outlive their queue pairs. */
  private @Nullable FrameChannel frames;

  private long sent;

  VerbsDelivery(VerbsConnection connection) {
    this.connection = connection;
  }

  void onPartPosted() {
    frames = connection.frames();
    sent = frames.sent();
  }

  /** Takes no lock, because the control channel's thread reads it. */
  @Override
  public long sent() {
    return sent;
  }

  @Override
  public long confirmed() {
    synchronized (connection) {
      return frames == null ? 0 : Math.min(frames.credited(), sent);
    }
  }

  @Override
  public Status status(long mark) {
    synchronized (connection) {
      if (frames == null || frames.credited() >= mark) {
        return Status.DELIVERED;
      } else if (!frames.isClosed()) {
        return Status.UNCONFIRMED;
      }
      return frames.breakage() == null ? Status.REFUSED : Status.BROKEN;
    }
  }

  @Override
  public void refresh() {
    connection.progress();
  }

  @Override
  public String breakage() {
    synchronized (connection) {
      return "RDMA failed: " + (frames == null ? "" : frames.breakage());
    }
  }
}
