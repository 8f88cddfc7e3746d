package dev.weft.bootstrap;

import dev.weft.os.HeapReserve;
import dev.weft.os.ShortageException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The control connection to one peer, and what it shows about the peer's life. A connection that
 * ends is dialled again, and no frame is lost or repeated. If both ranks dial at once there are two
 * connections, and each rank sends on its newest.
 *
 * <p>A frame is a type and a number. In a ping or pong that is the last frame received, and in any
 * other frame its own place in the order. Times are by {@link Switchboard#now}.
 */
final class Contact implements Connection.Handler, Dial.Outcome {
  private static final int PING = 0;
  private static final int PONG = 1;
  private static final int GOODBYE = 2;

  /** Frames from this type up are the switchboard's. */
  static final int FIRST_MESSAGE = 3;

  private static final long NEVER = -1;
  private static final long RECONNECT_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** A peer that was heard this recently is not probed before it is written to. */
  private static final long RECENT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final Switchboard board;
  private final int peer;
  private final List<Connection> connections = new ArrayList<>();
  private final ResendQueue outgoing = new ResendQueue();
  private final DeathEvidence evidence;
  private @Nullable Dial dial;
  private long received;
  private long acknowledged;
  private long lastHeard;
  private long lastPinged;
  private long unansweredSince = NEVER;
  private long disconnectedSince = NEVER;
  private long lastRedial = NEVER;
  private boolean leaving;
  private Presence announced = Presence.PRESENT;
  private volatile boolean met;
  private volatile boolean connected;
  private volatile boolean quiet;
  private volatile Presence presence = Presence.PRESENT;
  private volatile String obstacle = "";
  private volatile @Nullable ShortageException shortage;

  Contact(Switchboard board, int peer) {
    this.board = board;
    this.peer = peer;
    evidence = new DeathEvidence(board, peer);
    lastHeard = board.now();
    lastPinged = lastHeard;
  }

  Presence presence() {
    return presence;
  }

  /** Whether the peer is silent, or about to be. */
  boolean isQuiet() {
    return quiet && !presence.isLost();
  }

  /** Whether both sides have known of a connection. */
  boolean hasMet() {
    return met;
  }

  /** Whether words of the peer may still be under way. */
  boolean isConnected() {
    return connected;
  }

  /** Why the two have no connection, if that is known. */
  String obstacle() {
    return obstacle;
  }

  /** What keeps this process from dialling the peer, if anything does. */
  @Nullable ShortageException shortage() {
    return connected || presence.isLost() ? null : shortage;
  }

  void reach() {
    if (connections.isEmpty() && dial == null && !presence.isGone() && !leaving) {
      dial = board.dial(peer, this);
    }
  }

  /** Takes a frame from {@link ResendQueue#frame}. */
  void send(byte[] frame) {
    if (!presence.isGone()) {
      outgoing.add(frame);
      write();
      reach();
    }
  }

  void adopt(Connection connection) {
    if (presence.isGone()) {
      connection.close();
      return;
    }
    connections.add(connection);
    connection.trust(this);
    connected = true;
    disconnectedSince = NEVER;
    outgoing.rewind();
    // The first frame tells the other side that this one knows of the connection.
    signal(connection, PONG);
    outgoing.writeTo(connection);
  }

  /** Says goodbye, to which the peer answers by hanging up. */
  void leave() {
    if (!leaving) {
      outgoing.add(ResendQueue.frame(GOODBYE).toBytes());
      leaving = true;
    }
    write();
  }

  /** Whether there is nothing left that waiting could deliver. */
  boolean isFlushed() {
    return presence != Presence.PRESENT
        || (connections.isEmpty()
            ? dial == null || shortage != null
            : outgoing.isWritten() && connections.getLast().isFlushed());
  }

  boolean isParted() {
    return (connections.isEmpty() && dial == null) || presence != Presence.PRESENT;
  }

  /** Silence counts from the first ping without an answer, as a pause may begin just before it. */
  void age(long now) {
    if (shortage() != null) {
      unansweredSince = NEVER;
    } else if (unansweredSince == NEVER && now - lastHeard > board.pingNanos) {
      unansweredSince = now;
    }
    quiet = unansweredSince != NEVER && now - unansweredSince > board.quietNanos;
  }

  /** Asks a quiet peer for a sign of life, and gives up on it at the limit. */
  void check(long now) {
    announce();
    if (presence.isGone() || leaving) {
      return;
    }
    if (dial != null) {
      obstacle = dial.obstacle();
    }
    write();
    if (unansweredSince != NEVER && now - lastPinged > board.pingNanos) {
      lastPinged = now;
      signalAll(PING);
      if (now - lastHeard < board.silenceNanos) {
        reach();
      }
    } else if (received > acknowledged) {
      signalAll(PONG);
    }
    if (presence.isLost()) {
      return;
    }
    reach();
    if (disconnectedSince != NEVER && now - disconnectedSince > RECONNECT_NANOS) {
      lose();
    } else if (unansweredSince != NEVER && now - unansweredSince > board.silenceNanos) {
      become(Presence.SILENT);
    }
  }

  @Override
  public void received(Connection connection, Decoder frame) {
    lastHeard = board.now();
    unansweredSince = NEVER;
    quiet = false;
    evidence.heard();
    if (!met) {
      met = true;
      board.wake();
    }
    become(Presence.PRESENT);
    int type = frame.getByte();
    long number = frame.getLong();
    if (type == PING || type == PONG) {
      outgoing.acknowledge(number);
      if (type == PING) {
        signal(connection, PONG);
      }
    } else if (number > received + 1) {
      throw new Decoder.MalformedException("a frame is missing");
    } else if (number > received) {
      deliver(type, frame);
    }
  }

  private void deliver(int type, Decoder frame) {
    received++;
    try {
      if (type == GOODBYE) {
        become(Presence.LEFT);
      } else {
        board.received(peer, type, frame);
      }
    } catch (RuntimeException | Error e) {
      if (HeapReserve.isOutOfMemory(e)) {
        received--;
      }
      throw e;
    }
  }

  @Override
  public void ended(Connection connection, @Nullable IOException cause) {
    connections.remove(connection);
    connected = !connections.isEmpty();
    outgoing.rewind();
    if (connected) {
      // The peer's last words may still be on the other connection.
      write();
      signalAll(PING);
    } else if (!leaving) {
      long now = board.now();
      evidence.disconnected(cause, unansweredSince != NEVER);
      disconnectedSince = met && disconnectedSince == NEVER ? now : disconnectedSince;
      if (met && evidence.isProven()) {
        become(Presence.DEAD);
      } else if (lastRedial == NEVER || now - lastRedial > RECONNECT_NANOS) {
        // Connections that keep ending are dialled by the next check, which bounds the rate.
        reach();
        lastRedial = now;
      }
    }
    board.wake();
  }

  @Override
  public void connected(Connection connection) {
    dial = null;
    shortage = null;
    adopt(connection);
  }

  @Override
  public void refused(String reason) {
    obstacle = reason;
    dial = null;
    shortage = null;
    if (connections.isEmpty()) {
      lose();
    }
  }

  @Override
  public boolean vacant() {
    refused("nothing listens there, or a firewall refuses the connection");
    return false;
  }

  @Override
  public boolean unanswered(String reason) {
    shortage = null;
    if (met) {
      refused(reason);
    }
    return !met;
  }

  @Override
  public boolean lacks(ShortageException cause) {
    shortage = cause;
    disconnectedSince = NEVER;
    board.wake();
    return true;
  }

  private void write() {
    if (connected && !outgoing.isWritten() && mayWrite()) {
      outgoing.writeTo(connections.getLast());
    }
  }

  private void signalAll(int type) {
    if (connected && mayWrite()) {
      for (Connection connection : connections) {
        signal(connection, type);
      }
    }
  }

  private void signal(Connection connection, int type) {
    connection.send(new Encoder().putByte(type).putLong(received).toBytes());
    acknowledged = received;
  }

  private boolean mayWrite() {
    return board.now() - lastHeard < RECENT_NANOS || !evidence.hasEnded();
  }

  private void lose() {
    evidence.unreachable();
    if (evidence.isProven()) {
      become(met ? Presence.DEAD : Presence.ABSENT);
    } else {
      become(met ? Presence.BROKEN : Presence.UNREACHABLE);
    }
  }

  private void become(Presence next) {
    if (!presence.isGone()) {
      presence = next;
    }
    announce();
  }

  private void announce() {
    Presence now = presence;
    if (announced == now) {
      return;
    }
    if (now.isGone()) {
      if (dial != null) {
        dial.cancel();
        dial = null;
      }
      while (!connections.isEmpty()) {
        connections.removeLast().close();
      }
      connected = false;
      outgoing.clear();
    }
    board.changed(peer, now);
    announced = now;
  }
}
