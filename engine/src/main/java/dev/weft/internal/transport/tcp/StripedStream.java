package dev.weft.internal.transport.tcp;

import dev.weft.internal.config.TcpSettings;
import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.transport.LinkException;
import java.io.IOException;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The connections of one link, as one stream. The stream moves to the next connection after every
 * {@link #STRIPE_BYTES}, wherever messages end, so the two ends need not talk about it.
 *
 * <p>Unless the user has fixed the number of stripes, the first connection says how many there are.
 */
final class StripedStream {
  static final int STRIPE_BYTES = 128 << 10;

  private final int peer;
  private final int setting;
  private final IntFunction<CompletableFuture<DataConnection>> connector;
  private final List<CompletableFuture<DataConnection>> connections = new CopyOnWriteArrayList<>();
  private final Cursor in = new Cursor();
  private final Cursor out = new Cursor();
  private volatile int stripes;
  private volatile boolean longPath;

  // Guarded by this.
  private boolean taken;

  /** Takes {@link TcpSettings#stripes}, and a way to ask for the connection of each stripe. */
  StripedStream(int peer, int setting, IntFunction<CompletableFuture<DataConnection>> connector) {
    this.peer = peer;
    this.setting = setting;
    this.connector = connector;
  }

  /** Asks for the connections that are known to be needed. It comes before all else. */
  void open() {
    connect(Math.max(1, setting));
    // The peer may need the other stripes before this rank uses the link. If asking for them fails
    // here, the link's next use tries again.
    var unused = connections.getFirst().thenRun(this::stripes);
  }

  /** The number of stripes, or 0 while the first connection is still to come. */
  int stripes() {
    if (stripes == 0 && connections.getFirst().isDone()) {
      int advised = connection(0).advisedStripes();
      int count = setting == TcpSettings.AUTO ? advised : setting;
      connect(count);
      longPath = advised > 1;
      stripes = count;
    }
    return stripes;
  }

  boolean hasLongPath() {
    return longPath;
  }

  /** Reads without blocking, and returns the number of bytes. Throws at the end of the stream. */
  int read(ByteBuffer buffer) {
    int count;
    try {
      ByteStream stream = in.prepare(buffer);
      count = stream == null ? 0 : stream.read(buffer);
    } catch (IOException e) {
      throw broken(e);
    }
    if (count < 0) {
      throw new LinkException(peer, "rank " + peer + " closed its TCP connection");
    }
    return in.advance(count);
  }

  /** Writes without blocking, and returns the number of bytes taken. */
  int write(ByteBuffer buffer) {
    try {
      ByteStream stream = out.prepare(buffer);
      return stream == null ? 0 : out.advance(stream.write(buffer));
    } catch (IOException e) {
      throw broken(e);
    }
  }

  /** Returns whether the kernel has every byte that {@link #write} has taken. */
  boolean flush() {
    boolean flushed = true;
    try {
      for (ByteStream stream : out.ready) {
        if (stream == null) {
          break;
        }
        flushed &= stream.flush();
      }
    } catch (IOException e) {
      throw broken(e);
    }
    return flushed;
  }

  /**
   * The bytes sent, with those that encryption adds. Like the two counts below, it may lag when
   * another thread reads it, but is never ahead.
   */
  long written() {
    long bytes = out.position;
    for (ByteStream stream : out.ready) {
      bytes += stream == null ? 0 : stream.overheadSent();
    }
    return bytes;
  }

  long consumed() {
    long bytes = in.position;
    // Bytes that move from the kernel meanwhile must not count there as well.
    VarHandle.acquireFence();
    for (ByteStream stream : in.ready) {
      bytes += stream == null ? 0 : stream.overheadReceived();
    }
    return bytes;
  }

  /** The bytes that have reached this host, and wait there. */
  long unread() {
    long bytes = 0;
    for (ByteStream stream : connected()) {
      try {
        bytes += stream.available();
      } catch (IOException closed) {
        // It holds nothing.
      }
    }
    return bytes;
  }

  /**
   * Whether anything was sent on a connection. If not, its end says nothing about delivery: a peer
   * that closes the link before a stripe's handshake is over resets that stripe.
   */
  boolean hasSentOn(ByteStream stream) {
    for (ByteStream used : out.ready) {
      if (stream.equals(used)) {
        return true;
      }
    }
    return false;
  }

  /** Whether a peer that is gone ended the stream in good order, with all of it read here. */
  boolean isAtEnd() throws IOException {
    if (unread() > 0) {
      return false;
    }
    for (ByteStream stream : connected()) {
      if (!hasSentOn(stream)) {
        continue;
      }
      int count = stream.read(ByteBuffer.allocate(1));
      if (count > 0) {
        // A reader must fail, and not miss a byte.
        stream.close();
      }
      if (count >= 0) {
        return false;
      }
    }
    return true;
  }

  /** Gives up the connections that are still to come, and hands over the others. */
  List<ByteStream> takeConnections() {
    synchronized (this) {
      taken = true;
    }
    for (CompletableFuture<DataConnection> connection : connections) {
      connection.cancel(false);
    }
    return connected();
  }

  /** The sending, the receiving and the control plane's thread may all come here. */
  private synchronized void connect(int count) {
    while (!taken && connections.size() < count) {
      connections.add(connector.apply(connections.size()));
    }
  }

  private DataConnection connection(int stripe) {
    try {
      return connections.get(stripe).join();
    } catch (CompletionException | CancellationException e) {
      throw broken(e.getCause() == null ? e : e.getCause());
    }
  }

  private List<ByteStream> connected() {
    List<ByteStream> streams = new ArrayList<>();
    for (CompletableFuture<DataConnection> connection : connections) {
      if (connection.isDone() && !connection.isCompletedExceptionally()) {
        streams.add(connection.join().stream());
      }
    }
    return streams;
  }

  private LinkException broken(Throwable cause) {
    String reason = cause.getMessage() == null ? cause.toString() : cause.getMessage();
    return new LinkException(
        peer, "the TCP connection to rank " + peer + " failed: " + reason, cause);
  }

  /** One direction's place in the stream. */
  private final class Cursor {
    private final @Nullable ByteStream[] ready = new ByteStream[TcpSettings.MOST_STRIPES];
    private long position;

    /** Shortens the buffer to the present stripe. Returns its connection, or null before that. */
    @Nullable ByteStream prepare(ByteBuffer buffer) {
      int count = stripes();
      int stripe = 0;
      if (count == 0) {
        return null;
      } else if (count > 1) {
        stripe = (int) (position / STRIPE_BYTES % count);
        int left = STRIPE_BYTES - (int) (position % STRIPE_BYTES);
        buffer.limit(buffer.position() + Math.min(buffer.remaining(), left));
      }
      ByteStream stream = ready[stripe];
      if (stream == null && connections.get(stripe).isDone()) {
        stream = connection(stripe).stream();
        ready[stripe] = stream;
      }
      return stream;
    }

    int advance(int count) {
      position += count;
      return count;
    }
  }
}
