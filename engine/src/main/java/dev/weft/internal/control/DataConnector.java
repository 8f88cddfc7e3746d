package dev.weft.internal.control;

import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.Credentials;
import dev.weft.internal.net.DataConnection;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.Route;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Member;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/**
 * Makes the data connections that transports ask for. The higher rank connects, and the lower one
 * admits the connection once its own transport has asked too. It runs on the event loop.
 */
final class DataConnector {
  private static final String GIVEN_UP = "the link was closed before it was connected";

  private final EventLoop loop;
  private final Credentials credentials;
  private final Membership membership;
  private final Function<Member, Route> routes;
  private final Mailbox mailbox;
  private final Duration liveness;
  private final Map<Slot, CompletableFuture<DataConnection>> wanted = new HashMap<>();
  private final Map<Slot, Acceptor.Incoming> early = new HashMap<>();
  private final Map<Slot, Connector> connectors = new HashMap<>();

  DataConnector(
      EventLoop loop,
      Credentials credentials,
      Membership membership,
      Function<Member, Route> routes,
      Mailbox mailbox,
      Duration liveness) {
    this.routes = routes;
    this.liveness = liveness;
    this.loop = loop;
    this.credentials = credentials;
    this.membership = membership;
    this.mailbox = mailbox;
  }

  void request(Slot slot, CompletableFuture<DataConnection> future) {
    if (future.isDone()) {
      return;
    }
    if (wanted.putIfAbsent(slot, future) != null) {
      future.completeExceptionally(new IOException(slot + " is already being connected"));
      return;
    }
    Acceptor.Incoming incoming = early.get(slot);
    if (incoming != null) {
      deliver(slot, incoming.admit());
    } else if (slot.peer().rank() < membership.self().rank()) {
      ConnectRequest request = membership.requestTo(slot.peer(), slot.topic());
      Route route = routes.apply(slot.peer());
      connectors.put(slot, new Connector(loop, credentials, route, request, new Outgoing(slot)));
    }
  }

  void arrived(Slot slot, Acceptor.Incoming incoming) {
    if (wanted.containsKey(slot)) {
      deliver(slot, incoming.admit());
    } else if (mailbox.isForgotten(slot) || early.putIfAbsent(slot, incoming) != null) {
      incoming.decline(GIVEN_UP);
    }
  }

  void forget(Slot slot) {
    fail(slot, new IOException(GIVEN_UP));
  }

  /** A connector is left to finish: the peer may have admitted it just before it was lost. */
  void peerLost(Member peer) {
    for (Slot slot : pending()) {
      if (slot.peer().equals(peer) && !connectors.containsKey(slot)) {
        fail(slot, unreachable(peer));
      }
    }
  }

  /** Fails the connections that this rank would have to accept. */
  void cannotAccept(ShortageException shortage) {
    for (Slot slot : pending()) {
      if (slot.peer().rank() > membership.self().rank() && wanted.containsKey(slot)) {
        fail(slot, shortage);
      }
    }
  }

  boolean isConnecting() {
    return !wanted.isEmpty();
  }

  /** Fails the connections whose set-up may have been cut short. */
  void ranOutOfMemory(Throwable cause) {
    if (isConnecting()) {
      for (Slot slot : List.copyOf(wanted.keySet())) {
        fail(slot, cause);
      }
    }
  }

  void close() {
    for (Slot slot : pending()) {
      fail(slot, new IOException("this rank has left the job"));
    }
  }

  private static IOException unreachable(Member peer) {
    return new IOException(
        "rank " + peer.rank() + " is gone, or a firewall refuses connections to it");
  }

  /** Callers loop over this copy, since a lambda that first meets a full heap can fail for good. */
  private List<Slot> pending() {
    List<Slot> slots = new ArrayList<>(wanted.keySet());
    slots.addAll(early.keySet());
    return slots;
  }

  private void fail(Slot slot, Throwable reason) {
    Connector connector = connectors.remove(slot);
    if (connector != null) {
      connector.cancel();
    }
    Acceptor.Incoming incoming = early.get(slot);
    if (incoming != null) {
      incoming.decline(MessageFormats.reason(reason));
      early.remove(slot);
    }
    CompletableFuture<DataConnection> future = wanted.get(slot);
    if (future != null) {
      future.completeExceptionally(reason);
      wanted.remove(slot);
    }
  }

  private void deliver(Slot slot, FramedSocket connection) {
    CompletableFuture<DataConnection> future = wanted.get(slot);
    DataConnection detached = connection.detach();
    // A sender whose kernel gave up on the connection tells nobody, and may never use it again.
    detached.stream().probeWhenIdle(liveness);
    if (future == null || !future.complete(detached)) {
      connection.close();
    }
    connectors.remove(slot);
    early.remove(slot);
    wanted.remove(slot);
  }

  private final class Outgoing implements Connector.Outcome {
    private final Slot slot;

    Outgoing(Slot slot) {
      this.slot = slot;
    }

    @Override
    public void connected(FramedSocket connection) {
      deliver(slot, connection);
    }

    @Override
    public void refused(String reason) {
      fail(slot, new IOException(reason));
    }

    @Override
    public boolean nothingListens() {
      fail(slot, unreachable(slot.peer()));
      return false;
    }

    @Override
    public boolean cannotOpenSocket(ShortageException shortage) {
      fail(slot, shortage);
      return false;
    }
  }
}
