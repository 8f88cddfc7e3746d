package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.Inet4Address;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.StandardProtocolFamily;
import java.net.StandardSocketOptions;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Listens on a port, and passes on only the connections that prove the job's token. Once it is
 * made, it is used on the event loop.
 */
public final class Acceptor {
  /** A member that is dropped for being slow, or as one of too many, connects again. */
  private static final long HANDSHAKE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final long ACCEPT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final int MOST_UNAUTHENTICATED = 512;
  private static final int ACCEPTS_PER_TURN = 64;
  private static final int MOST_WARNINGS = 8;
  private static final int BACKLOG = 4096;

  private final EventLoop loop;
  private final JobToken token;
  private final ServerSocketChannel server;
  private final SelectionKey key;
  private final SequencedSet<Incoming> unauthenticated = new LinkedHashSet<>();
  private @Nullable Consumer<Incoming> onAuthenticated;
  private @Nullable Consumer<ShortageException> onShortage;
  private volatile @Nullable String lastRefusal;
  private int refusals;

  /** Listens at once, but leaves connections in the backlog until {@link #open}. */
  public Acceptor(EventLoop loop, JobToken token, InetSocketAddress address) throws IOException {
    this.loop = loop;
    this.token = token;
    boolean onlyIpv4 =
        address.getAddress() instanceof Inet4Address && !address.getAddress().isAnyLocalAddress();
    try {
      server =
          onlyIpv4
              ? ServerSocketChannel.open(StandardProtocolFamily.INET)
              : ServerSocketChannel.open();
    } catch (UnsupportedOperationException e) {
      throw new IOException(e.getMessage(), e);
    }
    try {
      server.setOption(StandardSocketOptions.SO_REUSEADDR, true);
      server.bind(address, BACKLOG);
      key = loop.register(server, 0, this::accept);
    } catch (IOException | RuntimeException e) {
      server.close();
      throw e instanceof IOException failure ? failure : new IOException(e.toString(), e);
    }
  }

  /** Whether nothing on this host listens at the address. No packet is sent. False in doubt. */
  public static boolean isFree(InetSocketAddress address) {
    // The JDK loses the descriptor if the heap runs out while it opens or closes a socket.
    HeapReserve.requireRoom();
    try (SocketChannel socket = SocketChannel.open()) {
      socket.setOption(StandardSocketOptions.SO_REUSEADDR, true).bind(address);
      return true;
    } catch (IOException inUse) {
      return false;
    }
  }

  public int port() {
    return server.socket().getLocalPort();
  }

  /**
   * Passes each authenticated connection to the handler, which admits or refuses it, now or later.
   * A shortage is reported ten times a second, for as long as it keeps a connection waiting.
   */
  public void open(Consumer<Incoming> handler, Consumer<ShortageException> shortageListener) {
    onAuthenticated = handler;
    onShortage = shortageListener;
    listen();
  }

  /** The latest connection that was turned away, and why. */
  public @Nullable String lastRefusal() {
    return lastRefusal;
  }

  public void close() {
    EventLoop.closeQuietly(server);
    for (Incoming incoming : List.copyOf(unauthenticated)) {
      incoming.close();
    }
  }

  private void listen() {
    if (key.isValid()) {
      key.interestOps(SelectionKey.OP_ACCEPT);
    }
  }

  private void accept() {
    try {
      for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
        // The JDK loses the descriptor if the heap runs out in here.
        HeapReserve.requireRoom();
        SocketChannel channel = server.accept();
        if (channel == null) {
          return;
        }
        startHandshake(channel);
      }
    } catch (IOException e) {
      // Out of descriptors. Without a pause the loop would spin.
      loop.after(ACCEPT_PAUSE_NANOS, this::listen);
      key.interestOps(0);
      if (onShortage != null) {
        onShortage.accept(new ShortageException(e));
      }
    }
  }

  private void startHandshake(SocketChannel channel) {
    if (unauthenticated.size() >= MOST_UNAUTHENTICATED) {
      unauthenticated.getFirst().drop("too many connections have not said who they are");
    }
    try {
      unauthenticated.add(new Incoming(new SocketStream(channel)));
    } catch (IOException e) {
      EventLoop.closeQuietly(channel);
    } catch (OutOfMemoryError e) {
      EventLoop.closeQuietly(channel);
      throw e;
    }
  }

  private void logRefusal(String refusal) {
    lastRefusal = refusal;
    refusals++;
    EventLoop.log(refusals <= MOST_WARNINGS ? Level.WARNING : Level.DEBUG, "Weft " + refusal);
  }

  /** An incoming connection that has not been admitted yet. */
  public final class Incoming implements FramedSocket.Handler {
    private final AuthHandshake handshake = new AuthHandshake(token);
    private final FramedSocket connection;
    private final EventLoop.Timer deadline;
    private @Nullable ConnectRequest request;

    private Incoming(ByteStream stream) throws IOException {
      connection = new FramedSocket(loop, stream, this);
      deadline = loop.after(HANDSHAKE_NANOS, () -> drop("it did not finish the handshake"));
      connection.send(handshake.greet());
    }

    public ConnectRequest request() {
      if (request == null) {
        throw new IllegalStateException("the connection has sent no request");
      }
      return request;
    }

    public FramedSocket admit() {
      connection.send(handshake.accept());
      return connection;
    }

    public void refuse(String reason) {
      decline(reason);
      logRefusal(
          "refused a connection from " + LocalAddresses.show(connection.remote()) + ": " + reason);
    }

    /** Refuses a member for an everyday reason, which is not worth a line in the log. */
    public void decline(String reason) {
      connection.send(AuthHandshake.refuse(reason));
      close();
    }

    private void drop(String reason) {
      close();
      logRefusal(
          "dropped a connection from " + LocalAddresses.show(connection.remote()) + ": " + reason);
    }

    private void close() {
      deadline.cancel();
      unauthenticated.remove(this);
      connection.close();
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (request != null) {
        drop("it spoke out of turn");
        return;
      }
      try {
        request = handshake.verify(frame);
      } catch (AuthHandshake.RefusedException e) {
        refuse(MessageFormats.reason(e));
        return;
      }
      deadline.cancel();
      unauthenticated.remove(this);
      if (onAuthenticated != null) {
        onAuthenticated.accept(this);
      }
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      if (cause instanceof ProtocolException) {
        drop(MessageFormats.reason(cause));
      } else {
        close();
      }
    }
  }
}
