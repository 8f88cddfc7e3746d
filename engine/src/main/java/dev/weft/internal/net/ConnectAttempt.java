package dev.weft.internal.net;

import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** One try at connecting to one address, with a limit on its silence. It runs on the event loop. */
public final class ConnectAttempt implements FramedSocket.Handler {
  private static final long CONNECT_NANOS = TimeUnit.SECONDS.toNanos(4);

  /** An acceptor that ran out of memory may have lost the connection that it accepted. */
  private static final long GREETING_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final String MUTE = "the port is open, but nothing there answers as Weft";

  /** How an attempt can fail. */
  public enum Setback {
    /** The port is closed, or a firewall says so. */
    NO_LISTENER,
    /** Nothing came back that says what is there. */
    NO_ANSWER,
    /** Trying again cannot help, as when another program has the port. */
    UNUSABLE
  }

  /** Is told of the connection's frames, or else why there will be no more. */
  public interface Listener {
    void received(FramedSocket connection, MessageDecoder frame);

    void failed(Setback setback, String reason);

    void cannotOpenSocket(ShortageException shortage);
  }

  private final EventLoop loop;
  private final Listener listener;
  private @Nullable SocketChannel channel;
  private EventLoop.@Nullable Timer timer;
  private boolean open;

  public ConnectAttempt(EventLoop loop, Listener listener) {
    this.loop = loop;
    this.listener = listener;
  }

  /** Gives up the previous try, if any. */
  public void start(InetSocketAddress address) {
    cancel();
    SocketChannel socket;
    try {
      // The JDK loses the descriptor if the heap runs out in here.
      HeapReserve.requireRoom();
      socket = SocketChannel.open();
    } catch (IOException e) {
      listener.cannotOpenSocket(new ShortageException(e));
      return;
    }
    channel = socket;
    try {
      loop.register(socket, SelectionKey.OP_CONNECT, () -> finishConnect(socket));
      timer = loop.after(CONNECT_NANOS, () -> fail(Setback.NO_ANSWER, "no answer"));
      if (socket.connect(address)) {
        finishConnect(socket);
      }
    } catch (IOException e) {
      fail(e);
    } catch (UnsupportedAddressTypeException e) {
      fail(Setback.UNUSABLE, "this JVM has no IPv6; use an IPv4 address");
    }
  }

  /** One that a full heap cut short before it had a time limit is not. */
  boolean isRunning() {
    return channel != null && timer != null;
  }

  /** Whether a host has accepted the running try's connection. */
  boolean isOpen() {
    return open;
  }

  /** What the running try has met so far, or else the given text. */
  String problemOr(String earlier) {
    return open ? MUTE : earlier;
  }

  /** Leaves the connection open, for whoever has taken it over. */
  void release() {
    channel = null;
  }

  public void cancel() {
    cancelTimer();
    open = false;
    if (channel != null) {
      EventLoop.closeQuietly(channel);
      channel = null;
    }
  }

  private void cancelTimer() {
    if (timer != null) {
      timer.cancel();
      timer = null;
    }
  }

  private void finishConnect(SocketChannel socket) {
    try {
      if (socket.finishConnect()) {
        cancelTimer();
        open = true;
        timer = loop.after(GREETING_NANOS, () -> fail(Setback.NO_ANSWER, MUTE));
        FramedSocket connection = new FramedSocket(loop, new SocketStream(socket), this);
        if (connection.local().equals(connection.remote())) {
          throw new ConnectException("TCP connected the socket to itself, so the port is vacant");
        }
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void fail(IOException cause) {
    String reason = MessageFormats.reason(cause);
    boolean closed = cause instanceof ConnectException && !reason.contains("timed out");
    fail(closed ? Setback.NO_LISTENER : Setback.NO_ANSWER, reason);
  }

  private void fail(Setback setback, String reason) {
    cancel();
    listener.failed(setback, reason);
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    cancelTimer();
    listener.received(connection, frame);
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {
    if (cause instanceof ProtocolException || cause instanceof SSLException) {
      fail(Setback.UNUSABLE, MessageFormats.reason(cause));
    } else {
      fail(Setback.NO_ANSWER, "the connection was closed during the handshake");
    }
  }
}
