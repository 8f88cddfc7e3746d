package dev.weft.bootstrap;

import dev.weft.bootstrap.Mailbox.Slot;
import dev.weft.os.ShortageException;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * Makes the connections that transports ask for. The higher rank dials, and the lower one admits it
 * once it has asked too. It runs on the event loop.
 */
final class Streams {
  private static final String GIVEN_UP = "the link was closed before it was connected";

  private final EventLoop loop;
  private final Handshake.Secret secret;
  private final Roster roster;
  private final Mailbox mailbox;
  private final Map<Slot, CompletableFuture<SocketChannel>> wanted = new HashMap<>();
  private final Map<Slot, Door.Visitor> early = new HashMap<>();
  private final Map<Slot, Dial> dials = new HashMap<>();

  Streams(EventLoop loop, Handshake.Secret secret, Roster roster, Mailbox mailbox) {
    this.loop = loop;
    this.secret = secret;
    this.roster = roster;
    this.mailbox = mailbox;
  }

  void request(Slot slot, CompletableFuture<SocketChannel> future) {
    if (future.isDone()) {
      return;
    }
    if (wanted.putIfAbsent(slot, future) != null) {
      future.completeExceptionally(new IOException(slot + " is already being connected"));
      return;
    }
    Door.Visitor visitor = early.get(slot);
    if (visitor != null) {
      deliver(slot, visitor.admit());
    } else if (slot.peer() < roster.rank()) {
      Hello hello = roster.hello(Hello.Purpose.STREAM, slot.peer(), slot.topic());
      Card card = roster.cards().get(slot.peer());
      dials.put(slot, new Dial(loop, secret, card.address(), hello, new Call(slot)));
    }
  }

  void arrived(Door.Visitor visitor) {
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
    failAll(slot -> slot.peer() > roster.rank() && wanted.containsKey(slot), shortage);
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
    Dial dial = dials.remove(slot);
    if (dial != null) {
      dial.cancel();
    }
    Door.Visitor visitor = early.get(slot);
    if (visitor != null) {
      visitor.decline(Words.reason(reason));
      early.remove(slot);
    }
    CompletableFuture<SocketChannel> future = wanted.get(slot);
    if (future != null) {
      future.completeExceptionally(reason);
      wanted.remove(slot);
    }
  }

  private void deliver(Slot slot, Connection connection) {
    CompletableFuture<SocketChannel> future = wanted.get(slot);
    if (future == null || !future.complete(connection.detach())) {
      connection.close();
    }
    dials.remove(slot);
    early.remove(slot);
    wanted.remove(slot);
  }

  private final class Call implements Dial.Outcome {
    private final Slot slot;

    Call(Slot slot) {
      this.slot = slot;
    }

    @Override
    public void connected(Connection connection) {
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
