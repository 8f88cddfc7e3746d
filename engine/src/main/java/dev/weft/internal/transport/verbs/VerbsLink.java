package dev.weft.internal.transport.verbs;

import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One lane of a {@link VerbsConnection}, whose lock guards it. */
final class VerbsLink implements Link {
  private final VerbsConnection connection;
  private final long lane;
  private final VerbsSender sender;
  private final BulkFetcher fetcher;
  private final VerbsReceiver receiver;
  private final VerbsDelivery delivery;

  private int opensOwed;
  private boolean openReplyOwed;

  /** Whether the peer has opened its end and has heard that this one is open. */
  private boolean confirmed;

  private boolean queued;
  private boolean closed;
  private boolean severed;
  private @Nullable LinkException failure;

  private boolean delivered = true;
  private MemorySegment peeked = MemorySegment.NULL;
  private long peekedOffset;

  VerbsLink(VerbsConnection connection, VerbsContext context, long lane, long window) {
    this.connection = connection;
    this.lane = lane;
    sender = new VerbsSender(this, context, window);
    fetcher = new BulkFetcher(this, context.pool(), connection.cables(), window);
    delivery = new VerbsDelivery(connection);
    receiver = new VerbsReceiver(context, fetcher);
  }

  @Override
  public long send(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
    Objects.checkFromIndexSize(offset, bytes, source.byteSize());
    synchronized (connection) {
      requireHealthy();
      try {
        long taken = sender.take(stamp, extent, source, offset, bytes, zeroCopy);
        if (taken != bytes) {
          connection.drive();
          requireHealthy();
          taken = sender.take(stamp, extent, source, offset, bytes, zeroCopy);
        }
        return taken;
      } catch (FabricException e) {
        throw new LinkException(connection.peer(), e.reason(), e);
      }
    }
  }

  @Override
  public void hintPeek() {
    sender.hintPeek();
  }

  @Override
  public boolean drained() {
    synchronized (connection) {
      requireOpen();
      if (!isDrained()) {
        connection.drive();
      }
      if (!isDrained()) {
        requireHealthy();
      }
      return isDrained();
    }
  }

  @Override
  public boolean arrived() {
    synchronized (connection) {
      requireOpen();
      if (!receiver.begin()) {
        connection.drive();
      }
      if (!receiver.begin()) {
        requireHealthy();
      }
      return receiver.begin();
    }
  }

  @Override
  public long stamp() {
    return receiver.current().stamp;
  }

  @Override
  public long extent() {
    return receiver.current().extent;
  }

  @Override
  public long length() {
    return receiver.current().messageLength;
  }

  @Override
  public long receive(MemorySegment target, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, target.byteSize());
    synchronized (connection) {
      requireOpen();
      if (bytes < receiver.remaining() || target.isReadOnly()) {
        throw new IllegalArgumentException("the target cannot take the rest of the message");
      }
      fetch(target, offset);
      long moved = receiver.moveTo(target, offset, bytes);
      acknowledge();
      return moved;
    }
  }

  @Override
  public long peek() {
    synchronized (connection) {
      requireOpen();
      fetch(null, 0);
      long available = receiver.available();
      if (available > 0) {
        peeked = receiver.memory();
        peekedOffset = receiver.offset();
      }
      return available;
    }
  }

  @Override
  public MemorySegment peeked() {
    return peeked;
  }

  @Override
  public long peekedOffset() {
    return peekedOffset;
  }

  @Override
  public void consume(long bytes) {
    synchronized (connection) {
      requireOpen();
      if (bytes > 0) {
        receiver.advance(bytes, ByteCounts.Way.RECEIVED_IN_FRAME);
        acknowledge();
      }
    }
  }

  @Override
  public void finish() {
    synchronized (connection) {
      requireOpen();
      receiver.finish();
      acknowledge();
    }
  }

  @Override
  public Delivery delivery() {
    return delivery;
  }

  @Override
  public void sever() {
    end(true);
  }

  @Override
  public void close() {
    end(false);
  }

  long lane() {
    return lane;
  }

  boolean isUnused() {
    return !confirmed && failure == null;
  }

  /** Begins the lane's handshake on the connection's current queue pairs. */
  void announce() {
    // Once for each cable, which exposes an earlier loss before the lane has anything to lose.
    opensOwed = connection.cables();
    openReplyOwed = false;
    queued = false;
    scheduleFlush();
  }

  void onPeerOpened() {
    openReplyOwed = true;
    scheduleFlush();
  }

  /** Handles one of the lane's frames, or returns false if it must be tried again. */
  boolean onFrame(VerbsFrame frame) {
    confirmed = true;
    sender.acknowledge(frame);
    return switch (frame.get(VerbsFrame.KIND)) {
      case VerbsFrame.ACKNOWLEDGE -> true;
      case VerbsFrame.REQUEST -> {
        BulkChannel bulk = connection.bulk();
        yield bulk.isStale(frame) || sender.serve(frame, bulk);
      }
      default -> {
        receiver.accept(frame);
        receiver.fetchAhead(false);
        yield true;
      }
    };
  }

  void onPeerClosed(VerbsFrame frame, LinkException reason) {
    sender.acknowledge(frame);
    // Parts that crossed the peer's closing have nowhere to go, which is no fault of the sender.
    delivered = true;
    fail(reason);
  }

  /** Ends the link's traffic. What has landed can still be read. */
  void fail(LinkException reason) {
    if (failure == null) {
      noteDelivery();
      failure = reason;
    }
  }

  void fetchStaged() {
    if (failure == null) {
      receiver.fetchAhead(true);
    }
  }

  void scheduleFlush() {
    if (!queued) {
      connection.enqueue(this);
      queued = true;
    }
  }

  /** Sends what the lane owes the peer, and queues itself again if there was no room. */
  void flush() {
    queued = false;
    if (!sendOwedFrames()) {
      scheduleFlush();
    }
  }

  boolean canPost() {
    return confirmed && connection.frames().hasRoom();
  }

  VerbsFrame draft() {
    return connection.frames().draft();
  }

  void postPart(int kind, int payloadBytes) {
    post(kind, payloadBytes);
    delivery.onPartPosted();
    delivered = false;
  }

  void post(int kind, int payloadBytes) {
    VerbsFrame frame = draft();
    frame.setLane(lane);
    receiver.acknowledgeIn(frame);
    connection.frames().post(kind, payloadBytes);
  }

  private boolean sendOwedFrames() {
    FrameChannel frames = connection.frames();
    if (closed) {
      if (!frames.hasRoom()) {
        return false;
      }
      draft().setWord(0, severed ? 1 : 0);
      post(VerbsFrame.CLOSE, 0);
      return true;
    }
    if (failure != null) {
      return true;
    }
    for (; opensOwed > 0 && frames.hasRoom(); opensOwed--) {
      post(VerbsFrame.OPEN, 0);
    }
    boolean asked = !connection.hasBulk() || fetcher.request(connection.bulk());
    if (openReplyOwed || receiver.owesAcknowledgement()) {
      if (!frames.hasRoom()) {
        return false;
      }
      openReplyOwed = false;
      post(VerbsFrame.ACKNOWLEDGE, 0);
    }
    return asked && opensOwed == 0;
  }

  /** Keeps the current message coming: into {@code target}, or into frames if that is null. */
  private void fetch(@Nullable MemorySegment target, long offset) {
    if (receiver.remaining() == 0) {
      return;
    }
    if (receiver.available() == 0 || receiver.isFetching()) {
      connection.drive();
    }
    if (failure == null) {
      try {
        if (target == null) {
          receiver.fetchIntoFrames();
        } else {
          receiver.fetchInto(target, offset);
        }
      } catch (FabricException e) {
        throw new LinkException(connection.peer(), e.reason(), e);
      }
      receiver.fetchAhead(false);
      connection.flush();
    } else if (receiver.available() == 0) {
      requireHealthy();
    }
  }

  private void acknowledge() {
    if (failure == null && receiver.owesAcknowledgement()) {
      scheduleFlush();
      connection.flush();
    }
  }

  private void noteDelivery() {
    delivered = delivered || connection.frames().delivered() >= delivery.sent();
  }

  private boolean isDrained() {
    if (failure == null) {
      noteDelivery();
    }
    return delivered && !sender.hasOffers();
  }

  private void end(boolean sever) {
    synchronized (connection) {
      if (closed) {
        return;
      }
      closed = true;
      severed = sever;
      try {
        connection.remove(this, sever, sender.hasOffers() || fetcher.isExposed());
      } finally {
        sender.close();
        fetcher.close();
        receiver.close();
      }
      connection.flush();
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new LinkException(
          connection.peer(), "the link was " + (severed ? "severed" : "closed") + " here");
    }
  }

  private void requireHealthy() {
    requireOpen();
    if (failure != null) {
      throw failure;
    }
  }
}
