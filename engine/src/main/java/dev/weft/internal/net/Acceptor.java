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

/** A listening socket that lets through only those who complete the handshake. */
public final class Acceptor {
  /** A member that is dropped for being slow, or in a crowd, simply dials again. */
  private static final long HANDSHAKE_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final long ACCEPT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
  private static final int MOST_STRANGERS = 512;
  private static final int ACCEPTS_PER_TURN = 64;
  private static final int MOST_WARNINGS = 8;
  private static final int BACKLOG = 4096;

  private final EventLoop loop;
  private final AuthHandshake.Secret secret;
  private final ServerSocketChannel server;
  private final SelectionKey key;
  private final SequencedSet<Visitor> strangers = new LinkedHashSet<>();
  private @Nullable Consumer<Visitor> host;
  private @Nullable Consumer<ShortageException> onShortage;
  private volatile @Nullable String lastRefusal;
  private int refusals;

  /** Listens at once, but leaves callers in the backlog until {@link #open}. */
  public Acceptor(EventLoop loop, AuthHandshake.Secret secret, InetSocketAddress address)
      throws IOException {
    this.loop = loop;
    this.secret = secret;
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
   * Passes each authenticated visitor to the host, which admits or refuses it, now or later. A
   * shortage is reported ten times a second, for as long as it keeps a caller waiting.
   */
  public void open(Consumer<Visitor> visitorHost, Consumer<ShortageException> shortageListener) {
    host = visitorHost;
    onShortage = shortageListener;
    listen();
  }

  /** The latest connection that was turned away, and why. */
  public @Nullable String lastRefusal() {
    return lastRefusal;
  }

  public void close() {
    EventLoop.closeQuietly(server);
    for (Visitor stranger : List.copyOf(strangers)) {
      stranger.dismiss();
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
        greet(channel);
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

  private void greet(SocketChannel channel) {
    if (strangers.size() >= MOST_STRANGERS) {
      strangers.getFirst().drop("too many connections have not said who they are");
    }
    try {
      strangers.add(new Visitor(new SocketStream(channel)));
    } catch (IOException e) {
      EventLoop.closeQuietly(channel);
    } catch (OutOfMemoryError e) {
      EventLoop.closeQuietly(channel);
      throw e;
    }
  }

  private void note(String refusal) {
    lastRefusal = refusal;
    refusals++;
    EventLoop.log(refusals <= MOST_WARNINGS ? Level.WARNING : Level.DEBUG, "Weft " + refusal);
  }

  /** An incoming connection that has not been admitted yet. */
  public final class Visitor implements FramedSocket.Handler {
    private final AuthHandshake handshake = new AuthHandshake(secret);
    private final FramedSocket connection;
    private final EventLoop.Timer deadline;
    private @Nullable ConnectRequest hello;

    private Visitor(ByteStream stream) throws IOException {
      connection = new FramedSocket(loop, stream, this);
      deadline = loop.after(HANDSHAKE_NANOS, () -> drop("it did not finish the handshake"));
      connection.send(handshake.greet());
    }

    public ConnectRequest hello() {
      if (hello == null) {
        throw new IllegalStateException("the visitor has not said hello");
      }
      return hello;
    }

    public FramedSocket admit() {
      connection.send(handshake.accept());
      return connection;
    }

    public void refuse(String reason) {
      decline(reason);
      note("refused a connection from " + LocalAddresses.show(connection.remote()) + ": " + reason);
    }

    /** Refuses a member for an everyday reason, which is not worth a line in the log. */
    public void decline(String reason) {
      connection.send(AuthHandshake.refuse(reason));
      dismiss();
    }

    private void drop(String reason) {
      dismiss();
      note("dropped a connection from " + LocalAddresses.show(connection.remote()) + ": " + reason);
    }

    private void dismiss() {
      deadline.cancel();
      strangers.remove(this);
      connection.close();
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (hello != null) {
        drop("it spoke out of turn");
        return;
      }
      try {
        hello = handshake.verify(frame);
      } catch (AuthHandshake.RefusedException e) {
        refuse(MessageFormats.reason(e));
        return;
      }
      deadline.cancel();
      strangers.remove(this);
      if (host != null) {
        host.accept(this);
      }
    }

    @Override
    public void ended(FramedSocket from, @Nullable IOException cause) {
      if (cause instanceof ProtocolException) {
        drop(MessageFormats.reason(cause));
      } else {
        dismiss();
      }
    }
  }
}
