package dev.weft.internal.transport.tcp;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.Topic;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.LinkException;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * The connections of one link, as one stream. The stream moves to the next connection after every
 * {@link #STRIPE_BYTES}, wherever messages end, so the two ends need not talk about it.
 */
final class StripedStream implements ByteStream {
  static final int STRIPE_BYTES = 128 << 10;

  private final int peer;
  private final List<CompletableFuture<SocketChannel>> connections = new CopyOnWriteArrayList<>();
  private final Cursor in = new Cursor();
  private final Cursor out = new Cursor();

  StripedStream(int peer) {
    this.peer = peer;
  }

  /** To be called once, before anything else. */
  void connect(ControlChannel control, Lane lane, int stripes) {
    for (int stripe = 0; stripe < stripes; stripe++) {
      String service = stripe == 0 ? "tcp" : "tcp".concat(Integer.toString(stripe));
      connections.add(control.connect(peer, new Topic(service, lane.id())));
    }
  }

  @Override
  public int read(ByteBuffer buffer) {
    int count;
    try {
      SocketChannel channel = in.prepare(buffer);
      count = channel == null ? 0 : channel.read(buffer);
    } catch (IOException e) {
      throw broken(e);
    }
    if (count < 0) {
      throw new LinkException(peer, "rank " + peer + " closed its TCP connection");
    }
    return in.advance(count);
  }

  @Override
  public int write(ByteBuffer buffer) {
    try {
      SocketChannel channel = out.prepare(buffer);
      return channel == null ? 0 : out.advance(channel.write(buffer));
    } catch (IOException e) {
      throw broken(e);
    }
  }

  /** Like the two counts below, it may lag when another thread reads it, but is never ahead. */
  long written() {
    return out.position;
  }

  long consumed() {
    long position = in.position;
    // Bytes that move from the kernel meanwhile must not count there as well.
    VarHandle.acquireFence();
    return position;
  }

  /** The bytes that wait in this host's kernel. */
  long unread() {
    long bytes = 0;
    for (SocketChannel channel : connected()) {
      try {
        bytes += channel.socket().getInputStream().available();
      } catch (IOException closed) {
        // It holds nothing.
      }
    }
    return bytes;
  }

  /** Whether a peer that is gone ended the stream in good order, with all of it read here. */
  boolean isAtEnd() throws IOException {
    if (unread() > 0) {
      return false;
    }
    for (SocketChannel channel : connected()) {
      int count = channel.read(ByteBuffer.allocate(1));
      if (count > 0) {
        // A reader must fail, and not miss a byte.
        channel.close();
      }
      if (count >= 0) {
        return false;
      }
    }
    return true;
  }

  /** Gives up the connections that are still to come, and hands over the others. */
  List<SocketChannel> surrender() {
    for (CompletableFuture<SocketChannel> connection : connections) {
      connection.cancel(false);
    }
    return connected();
  }

  private List<SocketChannel> connected() {
    List<SocketChannel> channels = new ArrayList<>();
    for (CompletableFuture<SocketChannel> connection : connections) {
      if (connection.isDone() && !connection.isCompletedExceptionally()) {
        channels.add(connection.join());
      }
    }
    return channels;
  }

  private LinkException broken(Throwable cause) {
    String reason = cause.getMessage() == null ? cause.toString() : cause.getMessage();
    return new LinkException(
        peer, "the TCP connection to rank " + peer + " failed: " + reason, cause);
  }

  /** One direction's place in the stream. */
  private final class Cursor {
    private final @Nullable SocketChannel[] ready = new SocketChannel[TcpTransport.MOST_STRIPES];
    private long position;

    /** Shortens the buffer to the present stripe. Returns its connection, or null before that. */
    @Nullable SocketChannel prepare(ByteBuffer buffer) throws IOException {
      int stripe = 0;
      if (connections.size() > 1) {
        stripe = (int) (position / STRIPE_BYTES % connections.size());
        int left = STRIPE_BYTES - (int) (position % STRIPE_BYTES);
        buffer.limit(buffer.position() + Math.min(buffer.remaining(), left));
      }
      SocketChannel channel = ready[stripe];
      if (channel == null && connections.get(stripe).isDone()) {
        try {
          channel = connections.get(stripe).join();
        } catch (CompletionException | CancellationException e) {
          throw broken(e.getCause() == null ? e : e.getCause());
        }
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        ready[stripe] = channel;
      }
      return channel;
    }

    int advance(int count) {
      position += count;
      return count;
    }
  }
}
