package dev.weft.internal.net;

import dev.weft.internal.config.PortRange;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.net.BindException;
import java.net.Inet4Address;
import java.net.InetAddress;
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
import javax.net.ssl.SSLException;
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

  /** Ranks that bind one port at the same moment can both be refused it. */
  private static final int PASSES_OVER_RANGE = 3;

  private final EventLoop loop;
  private final Credentials credentials;
  private final ServerSocketChannel server;
  private final SelectionKey key;
  private final SequencedSet<Incoming> unauthenticated = new LinkedHashSet<>();
  private @Nullable SpareDescriptor spare;
  private @Nullable Consumer<Incoming> onAuthenticated;
  private @Nullable Consumer<ShortageException> onShortage;
  private volatile @Nullable String lastRefusal;
  private int refusals;
  private Greeting greeting = Greeting.NOBODY;
  private boolean yields;

  /** Listens at once, but leaves connections in the backlog until {@link #open}. */
  public Acceptor(EventLoop loop, Credentials credentials, InetSocketAddress address)
      throws IOException {
    this.loop = loop;
    this.credentials = credentials;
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

  /**
   * Listens at the first free port of a range, counting from the given step. Without a range, the
   * system picks the port.
   */
  public static Acceptor inRange(
      EventLoop loop,
      Credentials credentials,
      InetAddress address,
      @Nullable PortRange range,
      long from)
      throws IOException {
    if (range == null) {
      return new Acceptor(loop, credentials, new InetSocketAddress(address, 0));
    }
    for (int step = 0; ; step++) {
      try {
        return new Acceptor(
            loop, credentials, new InetSocketAddress(address, range.port(from + step)));
      } catch (BindException e) {
        if (step + 1 == PASSES_OVER_RANGE * range.size()) {
          throw new BindException(
              ("it can listen on no port of " + range + " (" + MessageFormats.reason(e) + "); ")
                  + "give the range a free port for every rank that runs on this host");
        }
      }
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

  public boolean isOpen() {
    return server.isOpen();
  }

  public boolean listensOnAllInterfaces() {
    return server.socket().getInetAddress().isAnyLocalAddress();
  }

  public boolean listensOnLoopback() {
    return server.socket().getInetAddress().isLoopbackAddress();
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

  /** From now on, one connection at a time is accepted even if the process has no descriptors. */
  public void keepSpareDescriptor() {
    if (spare == null) {
      spare = new SpareDescriptor(loop);
      spare.take();
    }
  }

  /** Not null while connections are accepted only thanks to the spare descriptor. */
  public @Nullable ShortageException shortage() {
    return spare == null ? null : spare.shortage();
  }

  /** Leaves new connections in the backlog until the next {@link #open}. */
  public void pause() {
    key.interestOps(0);
  }

  public Greeting greeting() {
    return greeting;
  }

  public void greetWith(Greeting next) {
    greeting = next;
  }

  /** From now on, this acceptor closes when a process of this host sends {@link #askForPort}. */
  public void yieldOnRequest() {
    yields = true;
  }

  /** The frame that answers a greeting with a request for the port. It needs no token. */
  public static byte[] askForPort() {
    return new byte[1];
  }

  /** The latest connection that was turned away, and why. */
  public @Nullable String lastRefusal() {
    return lastRefusal;
  }

  public void close() {
    EventLoop.closeQuietly(server);
    if (spare != null) {
      spare.close();
    }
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
    int accepted = 0;
    try {
      for (; accepted < ACCEPTS_PER_TURN; accepted++) {
        // The JDK loses the descriptor if the heap runs out in here.
        HeapReserve.requireRoom();
        SocketChannel channel = server.accept();
        if (channel == null) {
          return;
        }
        startHandshake(channel);
      }
    } catch (IOException e) {
      // Out of descriptors. After the first, this happens even if no connection waits.
      ShortageException shortage = new ShortageException(e);
      if (spare != null && (accepted > 0 || spare.lend(shortage))) {
        return;
      }
      // Without a pause the loop would spin.
      loop.after(ACCEPT_PAUSE_NANOS, this::listen);
      key.interestOps(0);
      if (onShortage != null) {
        onShortage.accept(shortage);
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
    private final AuthHandshake handshake;
    private final FramedSocket connection;
    private final EventLoop.Timer deadline;
    private @Nullable TlsStream tls;
    private @Nullable ConnectRequest request;
    private boolean closed;

    private Incoming(ByteStream stream) throws IOException {
      connection = new FramedSocket(loop, stream, this);
      handshake = credentials.handshakeOn(connection);
      deadline = loop.after(HANDSHAKE_NANOS, () -> drop("it did not finish the handshake"));
      connection.send(handshake.greet(greeting));
    }

    public ConnectRequest request() {
      if (request == null) {
        throw new IllegalStateException("the connection has sent no request");
      }
      return request;
    }

    /** Whether the other side still waits for an answer. */
    public boolean isOpen() {
      return !closed;
    }

    public FramedSocket admit() {
      boolean forData = request instanceof ConnectRequest.ToMember member && member.topic() != null;
      connection.send(handshake.accept(forData ? connection.adviseStripes() : 1));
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

    /** Closes the connection without an answer, so that the other side tries again. */
    public void postpone() {
      close();
    }

    /** The address of this host at which the connection arrived. */
    public InetAddress arrivedAt() {
      return connection.local().getAddress();
    }

    private void drop(String reason) {
      close();
      logRefusal(
          "dropped a connection from " + LocalAddresses.show(connection.remote()) + ": " + reason);
    }

    private void close() {
      closed = true;
      deadline.cancel();
      unauthenticated.remove(this);
      connection.close();
    }

    private void agreeOnEncryption(MessageDecoder wish)
        throws AuthHandshake.RefusedException, IOException {
      handshake.readWish(wish);
      if (handshake.encrypts()) {
        tls = connection.startTls(credentials.identity().newEngine(false));
        // It arrives once TLS is up, which tells the connector that it knows the certificate.
        connection.send(new byte[1]);
      }
    }

    private boolean comesFromThisHost() {
      InetAddress remote = connection.remote().getAddress();
      return remote.isLoopbackAddress() || remote.equals(connection.local().getAddress());
    }

    @Override
    public void received(FramedSocket from, MessageDecoder frame) {
      if (request != null) {
        drop("it spoke out of turn");
        return;
      }
      if (yields && frame.remaining() == askForPort().length && comesFromThisHost()) {
        Acceptor.this.close();
        return;
      }
      try {
        if (!handshake.knowsBothWishes()) {
          agreeOnEncryption(frame);
          return;
        }
        if (tls != null) {
          handshake.bindTo(tls.acceptorCertificate());
        }
        request = handshake.verify(frame);
      } catch (AuthHandshake.RefusedException | IOException e) {
        if (yields) {
          // A rank of the next job on this port, which has another token, asks until it is free.
          decline(MessageFormats.reason(e));
        } else {
          refuse(MessageFormats.reason(e));
        }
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
      if (cause instanceof ProtocolException || cause instanceof SSLException) {
        drop(MessageFormats.reason(cause));
      } else {
        close();
      }
    }
  }
}
