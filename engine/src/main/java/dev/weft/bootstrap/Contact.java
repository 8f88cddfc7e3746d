package dev.weft.bootstrap;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The control connection to one peer, and what it shows about the peer's life. If both ranks dial
 * at once there are two connections; each rank then sends on just one, which keeps the order.
 */
final class Contact implements Connection.Handler, Dial.Outcome {
  private static final int PING = 0;
  private static final int PONG = 1;
  private static final int GOODBYE = 2;

  /** Frames from this type up are the switchboard's. */
  static final int FIRST_MESSAGE = 3;

  private final Switchboard board;
  private final int peer;
  private final List<Connection> connections = new ArrayList<>();
  private final List<byte[]> unsent = new ArrayList<>();
  private @Nullable Dial dial;
  private long lastHeard = System.nanoTime();
  private long lastPinged = lastHeard;
  private boolean saidGoodbye;
  private boolean hungUp;
  private boolean leaving;
  private volatile boolean met;
  private volatile boolean quiet;
  private volatile Presence presence = Presence.PRESENT;
  private volatile String obstacle = "";

  Contact(Switchboard board, int peer) {
    this.board = board;
    this.peer = peer;
  }

  Presence presence() {
    return presence;
  }

  boolean isQuiet() {
    return quiet && !presence.isGone();
  }

  /** Whether both sides have known of a connection. */
  boolean hasMet() {
    return met;
  }

  /** Why the two have not met, if that is known. */
  String obstacle() {
    return obstacle;
  }

  void reach() {
    if (connections.isEmpty() && dial == null && !presence.isGone() && !leaving) {
      dial = board.dial(peer, this);
    }
  }

  void send(byte[] frame) {
    if (!connections.isEmpty()) {
      connections.getFirst().send(frame);
    } else if (!presence.isGone()) {
      unsent.add(frame);
      reach();
    }
  }

  void adopt(Connection connection) {
    connection.trust(this);
    connections.add(connection);
    // The first frame tells the other side that this one knows of the connection.
    connection.send(new byte[] {PONG});
    for (byte[] frame : unsent) {
      connection.send(frame);
    }
    unsent.clear();
    if (leaving) {
      connection.send(new byte[] {GOODBYE});
    }
  }

  /** Says goodbye, to which the peer answers by hanging up. */
  void leave() {
    leaving = true;
    for (Connection connection : connections) {
      connection.send(new byte[] {GOODBYE});
    }
  }

  /** Whether there is nothing left that waiting could deliver. */
  boolean isFlushed() {
    boolean flushed = unsent.isEmpty();
    for (Connection connection : connections) {
      flushed &= connection.isFlushed();
    }
    return flushed || presence != Presence.PRESENT;
  }

  boolean isParted() {
    return (connections.isEmpty() && dial == null) || presence != Presence.PRESENT;
  }

  /** Asks a quiet peer for a sign of life, and gives up on it at the limit. */
  void check(long now, long liveness) {
    if (dial != null) {
      obstacle = dial.obstacle();
    }
    if (presence != Presence.PRESENT) {
      return;
    }
    if (now - lastHeard > liveness) {
      become(Presence.SILENT);
    } else if (now - lastHeard > liveness / 8 && now - lastPinged > liveness / 8) {
      lastPinged = now;
      if (!connections.isEmpty()) {
        connections.getFirst().send(new byte[] {PING});
      }
    }
  }

  /** Notes how long the peer has been quiet, not counting a pause of this process. */
  void age(long now, long paused, long liveness) {
    lastHeard += Math.min(paused, now - lastHeard);
    quiet = presence == Presence.SILENT || now - lastHeard > liveness / 2;
  }

  @Override
  public void received(Connection connection, Decoder frame) {
    lastHeard = System.nanoTime();
    quiet = false;
    if (!met) {
      met = true;
      board.wake();
    }
    if (!presence.isGone()) {
      become(Presence.PRESENT);
    }
    int type = frame.getByte();
    if (type == PING) {
      connection.send(new byte[] {PONG});
    } else if (type == GOODBYE) {
      saidGoodbye = true;
      connection.close();
      ended(connection, null);
    } else if (type != PONG) {
      board.received(peer, type, frame);
    }
  }

  @Override
  public void ended(Connection connection, @Nullable IOException cause) {
    connections.remove(connection);
    hungUp |= cause == null && met;
    // The peer's last words may still be on another connection.
    if (connections.isEmpty() && dial == null) {
      if (saidGoodbye || hungUp) {
        become(saidGoodbye ? Presence.LEFT : Presence.DEAD);
      } else {
        // A reset can come from the network as well, so it proves nothing yet.
        if (met) {
          become(Presence.BROKEN);
        }
        reach();
      }
    }
    board.wake();
  }

  @Override
  public void connected(Connection connection) {
    dial = null;
    adopt(connection);
  }

  @Override
  public void refused(String reason) {
    obstacle = reason;
    dial = null;
    if (connections.isEmpty()) {
      become(saidGoodbye ? Presence.LEFT : met ? Presence.DEAD : Presence.ABSENT);
    }
  }

  @Override
  public boolean vacant() {
    refused("nothing listens there");
    return false;
  }

  private void become(Presence next) {
    if (presence != next && !presence.isGone()) {
      presence = next;
      if (next.isGone()) {
        unsent.clear();
      }
      board.changed(peer, next);
    }
  }
}
