package dev.weft.internal.transport.tcp;

import dev.weft.internal.net.ByteStream;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * A link over one or more TCP connections. The kernel copies what is sent, so the caller may reuse
 * a buffer as soon as its bytes have been taken.
 */
final class TcpLink implements Link {
  private final TcpTransport transport;
  private final int peer;
  private final StripedStream sockets;
  private final SocketBuffer inbound;
  private final SocketBuffer outbound;
  private final FrameReader reader;
  private final FrameWriter writer;
  private final TcpDelivery delivery;
  private boolean ended;
  private boolean freed;

  TcpLink(TcpTransport transport, TcpDelivery delivery, StripedStream sockets, int stagingBytes) {
    this.transport = transport;
    this.delivery = delivery;
    this.peer = delivery.peer;
    this.sockets = sockets;
    this.inbound = transport.takeBuffer(stagingBytes);
    this.outbound = transport.takeBuffer(stagingBytes / 2);
    this.reader = new FrameReader(sockets, inbound, peer);
    this.writer = new FrameWriter(sockets, outbound);
  }

  @Override
  public long send(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
    requireOpen();
    return writer.send(stamp, extent, source, offset, bytes);
  }

  @Override
  public boolean drained() {
    requireOpen();
    return true;
  }

  @Override
  public boolean arrived() {
    requireOpen();
    return reader.arrived();
  }

  @Override
  public long stamp() {
    return reader.stamp();
  }

  @Override
  public long extent() {
    return reader.extent();
  }

  @Override
  public long length() {
    return reader.length();
  }

  @Override
  public long receive(MemorySegment target, long offset, long bytes) {
    requireOpen();
    return reader.receive(target, offset, bytes);
  }

  @Override
  public long peek() {
    requireOpen();
    return reader.peek();
  }

  @Override
  public MemorySegment peeked() {
    requireOpen();
    return reader.peeked();
  }

  @Override
  public long peekedOffset() {
    return reader.peekedOffset();
  }

  @Override
  public void consume(long bytes) {
    reader.consume(bytes);
  }

  @Override
  public void finish() {
    requireOpen();
    reader.finish();
  }

  @Override
  public boolean isLong() {
    return sockets.hasLongPath();
  }

  @Override
  public Delivery delivery() {
    return delivery;
  }

  @Override
  public void sever() {
    end(false);
  }

  @Override
  public void close() {
    end(sockets.written() > 0);
  }

  private void requireOpen() {
    if (ended) {
      throw new LinkException(peer, "the TCP link to rank " + peer + " is closed");
    }
  }

  /** If it runs out of memory, it can be repeated. */
  private synchronized void end(boolean gracefully) {
    ended = true;
    if (freed) {
      return;
    }
    List<ByteStream> streams = sockets.takeConnections();
    delivery.onLinkEnded();
    if (gracefully) {
      transport.closer().closeGracefully(delivery, streams);
    } else {
      for (ByteStream stream : streams) {
        GracefulCloser.closeNow(stream);
      }
      delivery.onSocketsClosed(null);
    }
    freed = true;
    transport.returnBuffer(inbound);
    transport.returnBuffer(outbound);
  }
}
