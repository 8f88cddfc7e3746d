package dev.weft.internal.status;

import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.Greeting;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Puts one question to a rank, on a connection of its own. It runs on the event loop. */
final class Inquiry implements Connector.Outcome, FramedSocket.Handler {
  private final long member;
  private final Question question;
  private final Consumer<Reply> listener;
  private final Connector connector;
  private final EventLoop.Timer patience;
  private final EventLoop.Timer limit;
  private @Nullable FramedSocket connection;

  /** Begins at once. The listener gets exactly one reply, within the question's limit. */
  Inquiry(
      EventLoop loop,
      Credentials credentials,
      List<InetSocketAddress> addresses,
      ConnectRequest.ToObserve request,
      Question question,
      Consumer<Reply> listener) {
    this.member = request.member();
    this.question = question;
    this.listener = listener;
    connector = new Connector(loop, credentials, new Route(member, addresses), request, this);
    patience = loop.after(question.patienceNanos(), this::requireGreeting);
    limit = loop.after(question.limitNanos(), () -> fail(Reach.MUTE, "it stopped answering"));
  }

  private void requireGreeting() {
    if (!connector.greeting().equals(Greeting.NOBODY)) {
      return;
    }
    if (connector.isPortOpen()) {
      String time = MessageFormats.time(question.patienceNanos());
      fail(Reach.MUTE, "its host is up, but the process did not answer for " + time);
    } else {
      fail(Reach.NO_CONTACT, connector.lastProblem());
    }
  }

  @Override
  public void connected(FramedSocket opened) {
    connection = opened;
    opened.handOver(this);
    opened.send(question.encode());
  }

  @Override
  public void refused(String reason) {
    if (member != 0 && connector.greeting().member() != member) {
      fail(Reach.CLOSED, "another process has its port");
    } else {
      fail(Reach.REFUSED, reason);
    }
  }

  @Override
  public boolean nothingListens() {
    fail(Reach.CLOSED, "nothing listens at its port");
    return false;
  }

  @Override
  public boolean cannotOpenSocket(ShortageException shortage) {
    fail(Reach.NO_CONTACT, "the process that asks " + ShortageException.describe(shortage));
    return false;
  }

  @Override
  public void received(FramedSocket from, MessageDecoder frame) {
    finish(Reply.decode(frame));
  }

  @Override
  public void ended(FramedSocket from, @Nullable IOException cause) {
    fail(Reach.CLOSED, "it closed the connection");
  }

  private void fail(Reach reach, String reason) {
    finish(Reply.none(reach, reason));
  }

  private void finish(Reply reply) {
    patience.cancel();
    limit.cancel();
    connector.cancel();
    if (connection != null) {
      connection.close();
    }
    listener.accept(reply);
  }
}
