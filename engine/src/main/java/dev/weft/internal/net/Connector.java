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
import org.jspecify.annotations.Nullable;

/**
 * Connects to an {@link Acceptor} and runs the handshake, again and again until its {@link Outcome}
 * is definite. It is used on the event loop.
 */
public final class Connector implements FramedSocket.Handler {
  private static final long CONNECT_NANOS = TimeUnit.SECONDS.toNanos(4);

  /** An acceptor that ran out of memory may have lost the connection that it accepted. */
  private static final long GREETING_NANOS = TimeUnit.SECONDS.toNanos(10);

  private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(4);
  private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(500);

  /** Is told how each try ends. */
  public interface Outcome {
    void connected(FramedSocket connection);

    /** Something answered, but the handshake failed. */
    void refused(String reason);

    /** Nothing listens there. Returns whether to try again. */
    boolean nothingListens();

    /** A try ended with no answer. Returns whether to try again. */
    default boolean unanswered(String reason) {
      return true;
    }

    /** This process could not open a socket. Returns whether to try again. */
    boolean cannotOpenSocket(ShortageException shortage);
  }

  private final EventLoop loop;
  private final JobToken token;
  private final ConnectRequest request;
  private final Outcome outcome;
  private final long started = System.nanoTime();
  private final InetSocketAddress address;
  private @Nullable SocketChannel channel;
  private EventLoop.@Nullable Timer timer;
  private @Nullable AuthHandshake handshake;
  private String lastProblem = "no answer";

  public Connector(
      EventLoop loop,
      JobToken token,
      InetSocketAddress address,
      ConnectRequest request,
      Outcome outcome) {
    this.loop = loop;
    this.token = token;
    this.address = address;
    this.request = request;
    this.outcome = outcome;
    timer = loop.after(0, this::attempt);
  }

  /** Why there is no outcome yet. */
  public String lastProblem() {
    return lastProblem;
  }

  public void cancel() {
    cancelTimer();
    if (channel != null) {
      EventLoop.closeQuietly(channel);
      channel = null;
    }
  }

  private void cancelTimer() {
    if (timer != null) {
      timer.cancel();
    }
  }

  private void attempt() {
    cancel();
    handshake = null;
    SocketChannel socket;
    try {
      // The JDK loses the descriptor if the heap runs out in here.
      HeapReserve.requireRoom();
      socket = SocketChannel.open();
    } catch (IOException e) {
      if (outcome.cannotOpenSocket(new ShortageException(e))) {
        retry(MessageFormats.reason(e));
      }
      return;
    }
    channel = socket;
    try {
      loop.register(socket, SelectionKey.OP_CONNECT, () -> finishConnect(socket));
      timer = loop.after(CONNECT_NANOS, () -> unanswered("no answer"));
      if (socket.connect(address)) {
        finishConnect(socket);
      }

    } catch (IOException e) {
      failed(e);
    } catch (UnsupportedAddressTypeException e) {
      refuse("this JVM has no IPv6; use an IPv4 address");
    }
  }

  private void finishConnect(SocketChannel socket) {
    try {
      if (socket.finishConnect()) {
        cancelTimer();
        lastProblem = "the port is open, but nothing there answers as Weft";
        timer = loop.after(GREETING_NANOS, () -> unanswered(lastProblem));
        FramedSocket connection = new FramedSocket(loop, new SocketStream(socket), this);
        if (connection.local().equals(connection.remote())) {
          throw new ConnectException("TCP connected the socket to itself, so the port is vacant");
        }
      }
    } catch (IOException e) {
      failed(e);
    }
  }

  private void failed(IOException cause) {
    cancel();
    boolean noListener =
        cause instanceof ConnectException && !MessageFormats.reason(cause).contains("timed out");
    if (!noListener) {
      unanswered(MessageFormats.reason(cause));
    } else if (outcome.nothingListens()) {
      retry(MessageFormats.reason(cause));
    }
  }

  private void unanswered(String why) {
    cancel();
    if (outcome.unanswered(why)) {
      retry(why);
    }
  }

  /**
   * Pauses grow with the time spent, so a prompt peer is reached at once and a late one is cheap.
   */
  private void retry(String why) {
    cancel();
    lastProblem = why;
    long pause = Math.clamp((System.nanoTime() - started) / 32, SHORTEST_PAUSE, LONGEST_PAUSE);
    timer = loop.after(pause, this::attempt);
  }

  private void refuse(String reason) {
    cancel();
    outcome.refused(reason);
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    try {
      if (handshake == null) {
        cancelTimer();
        handshake = new AuthHandshake(token);
        connection.send(handshake.answer(frame, request));
      } else {
        handshake.confirm(frame);
        channel = null;
        outcome.connected(connection);
      }
    } catch (AuthHandshake.RefusedException e) {
      refuse(MessageFormats.reason(e));
    }
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {
    if (cause instanceof ProtocolException) {
      refuse(MessageFormats.reason(cause));
    } else {
      unanswered("the connection was closed during the handshake");
    }
  }
}
