package dev.weft.internal.control;

import dev.weft.internal.control.Mailbox.Slot;
import dev.weft.internal.net.Acceptor;
import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.ByteStream;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.Connector;
import dev.weft.internal.net.EventLoop;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.PeerAddress;
import dev.weft.internal.text.MessageFormats;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Makes the connections that transports ask for. The higher rank dials, and the lower one admits it
 * once it has asked too. It runs on the event loop.
 */
final class DataConnector {
  private static final String GIVEN_UP = "the link was closed before it was connected";

  private final EventLoop loop;
  private final AuthHandshake.Secret secret;
  private final Membership membership;
  private final Mailbox mailbox;
  private final Map<Slot, CompletableFuture<ByteStream>> wanted = new HashMap<>();
  private final Map<Slot, Acceptor.Visitor> early = new HashMap<>();
  private final Map<Slot, Connector> dials = new HashMap<>();

  DataConnector(
      EventLoop loop, AuthHandshake.Secret secret, Membership membership, Mailbox mailbox) {
    this.loop = loop;
    this.secret = secret;
    this.membership = membership;
    this.mailbox = mailbox;
  }

  void request(Slot slot, CompletableFuture<ByteStream> future) {
    if (future.isDone()) {
      return;
    }
    if (wanted.putIfAbsent(slot, future) != null) {
      future.completeExceptionally(new IOException(slot + " is already being connected"));
      return;
    }
    Acceptor.Visitor visitor = early.get(slot);
    if (visitor != null) {
      deliver(slot, visitor.admit());
    } else if (slot.peer() < membership.rank()) {
      ConnectRequest hello =
          membership.hello(ConnectRequest.Purpose.STREAM, slot.peer(), slot.topic());
      PeerAddress peerAddress = membership.cards().get(slot.peer());
      dials.put(slot, new Connector(loop, secret, peerAddress.address(), hello, new Call(slot)));
    }
  }

  void arrived(Acceptor.Visitor visitor) {
    Slot slot = new Slot(visitor.hello().from(), visitor.hello().topic());
    if (wanted.containsKey(slot)) {
      deliver(slot, visitor.admit());
    } else if (mailbox.isForgotten(slot) || early.putIfAbsent(slot, visitor) != null) {
      visitor.decline(GIVEN_UP);
    }
  }

  void forget(Slot slot) {
    fail(slot, new IOException(GIVEN_UP));
  }

  /** A dial is left to its own outcome: the peer may have admitted it just before it went. */
  void peerLost(int peer) {
    failAll(slot -> slot.peer() == peer && !dials.containsKey(slot), unreachable(peer));
  }

  /** Fails the connections that this rank would have to accept. */
  void cannotAccept(ShortageException shortage) {
    failAll(slot -> slot.peer() > membership.rank() && wanted.containsKey(slot), shortage);
  }

  boolean isConnecting() {
    return !wanted.isEmpty();
  }

  /** Fails the connections whose set-up may have been cut short. */
  void ranOutOfMemory(Throwable cause) {
    if (isConnecting()) {
      failAll(wanted::containsKey, cause);
    }
  }

  void close() {
    failAll(slot -> true, new IOException("this rank has left the job"));
  }

  private static IOException unreachable(int peer) {
    return new IOException("rank " + peer + " is gone, or a firewall refuses connections to it");
  }

  private void failAll(Predicate<Slot> which, Throwable reason) {
    for (Map<Slot, ?> pending : List.of(wanted, early)) {
      for (Slot slot : List.copyOf(pending.keySet())) {
        if (which.test(slot)) {
          fail(slot, reason);
        }
      }
    }
  }

  private void fail(Slot slot, Throwable reason) {
    Connector connector = dials.remove(slot);
    if (connector != null) {
      connector.cancel();
    }
    Acceptor.Visitor visitor = early.get(slot);
    if (visitor != null) {
      visitor.decline(MessageFormats.reason(reason));
      early.remove(slot);
    }
    CompletableFuture<ByteStream> future = wanted.get(slot);
    if (future != null) {
      future.completeExceptionally(reason);
      wanted.remove(slot);
    }
  }

  private void deliver(Slot slot, FramedSocket connection) {
    CompletableFuture<ByteStream> future = wanted.get(slot);
    if (future == null || !future.complete(connection.detach())) {
      connection.close();
    }
    dials.remove(slot);
    early.remove(slot);
    wanted.remove(slot);
  }

  private final class Call implements Connector.Outcome {
    private final Slot slot;

    Call(Slot slot) {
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
    public boolean vacant() {
      fail(slot, unreachable(slot.peer()));
      return false;
    }

    @Override
    public boolean lacks(ShortageException shortage) {
      fail(slot, shortage);
      return false;
    }
  }
}
