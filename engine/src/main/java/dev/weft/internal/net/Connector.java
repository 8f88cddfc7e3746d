package dev.weft.internal.net;

import dev.weft.internal.net.ConnectAttempt.Setback;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Connects to an {@link Acceptor} and runs the handshake, again and again until its {@link Outcome}
 * is definite. It is used on the event loop.
 */
public final class Connector implements ConnectAttempt.Listener {
  private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(4);
  private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(500);

  /** Long enough for a member's preferred address to win whenever it works. */
  private static final long HEAD_START_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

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
  private final Credentials credentials;
  private final ConnectRequest request;
  private final Outcome outcome;
  private final long started = System.nanoTime();
  private final Route route;
  private final ConnectAttempt attempt;
  private @Nullable AddressSearch search;
  private EventLoop.@Nullable Timer timer;
  private @Nullable AuthHandshake handshake;
  private @Nullable TlsStream awaitingTls;
  private String lastProblem = "no answer";

  public Connector(
      EventLoop loop,
      Credentials credentials,
      Route route,
      ConnectRequest request,
      Outcome outcome) {
    this.loop = loop;
    this.credentials = credentials;
    this.route = route;
    this.request = request;
    this.outcome = outcome;
    attempt = new ConnectAttempt(loop, this);
    timer = loop.after(0, this::begin);
  }

  /**
   * Pauses grow with the time spent, so a prompt peer is reached at once and a late one is cheap.
   */
  public static long pauseSince(long started) {
    return Math.clamp((System.nanoTime() - started) / 32, SHORTEST_PAUSE, LONGEST_PAUSE);
  }

  /** Why there is no outcome yet. */
  public String lastProblem() {
    return attempt.problemOr(lastProblem);
  }

  /** Whether a host has accepted the connection, which it does even for a stopped process. */
  public boolean isPortOpen() {
    return attempt.isOpen() || (search != null && search.hasOpenPort());
  }

  /** What the other side last said about itself. */
  public Greeting greeting() {
    return handshake == null ? Greeting.NOBODY : handshake.greeting();
  }

  public void cancel() {
    if (timer != null) {
      timer.cancel();
    }
    if (search != null) {
      search.stop();
    }
    attempt.cancel();
  }

  private void begin() {
    cancel();
    handshake = null;
    awaitingTls = null;
    List<InetSocketAddress> addresses = route.addresses();
    if (addresses.size() == 1) {
      attempt.start(addresses.getFirst());
    } else {
      search = new RouteSearch().addresses;
      search.setAddresses(addresses);
      search.start(0);
    }
  }

  private void retry(String why) {
    lastProblem = why;
    timer = loop.after(pauseSince(started), this::begin);
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    try {
      if (handshake == null) {
        handshake = credentials.handshakeOn(connection);
        connection.send(handshake.stateWish(frame));
        if (handshake.encrypts()) {
          awaitingTls = connection.startTls(credentials.identity().newEngine(true));
        } else {
          connection.send(handshake.answer(request));
        }
      } else if (awaitingTls != null) {
        handshake.bindTo(awaitingTls.acceptorCertificate());
        awaitingTls = null;
        connection.send(handshake.answer(request));
      } else {
        connection.takeAdvice(handshake.confirm(frame));
        attempt.release();
        outcome.connected(connection);
      }
    } catch (AuthHandshake.RefusedException | IOException e) {
      failed(Setback.UNUSABLE, MessageFormats.reason(e));
    }
  }

  @Override
  public void failed(Setback setback, String reason) {
    cancel();
    if (setback == Setback.UNUSABLE) {
      outcome.refused(reason);
    } else if (setback == Setback.NO_LISTENER
        ? outcome.nothingListens()
        : outcome.unanswered(reason)) {
      retry(reason);
    }
  }

  @Override
  public void cannotOpenSocket(ShortageException shortage) {
    cancel();
    if (outcome.cannotOpenSocket(shortage)) {
      retry(MessageFormats.reason(shortage));
    }
  }

  /** Finds the one of a member's addresses at which that very member answers. */
  private final class RouteSearch implements AddressSearch.Listener {
    final AddressSearch addresses = new AddressSearch(loop, HEAD_START_NANOS, this);

    @Override
    public String greeted(InetSocketAddress address, Greeting greeting) {
      if (greeting.member() == route.member) {
        route.settle(address);
        begin();
      }
      return "another process of Weft answers";
    }

    @Override
    public void tried() {
      if (addresses.isComplete()) {
        String answers = String.join("; ", addresses.report());
        failed(addresses.hasUnanswered() ? Setback.NO_ANSWER : Setback.NO_LISTENER, answers);
      }
    }

    @Override
    public void cannotOpenSocket(ShortageException shortage) {
      Connector.this.cannotOpenSocket(shortage);
    }
  }
}
