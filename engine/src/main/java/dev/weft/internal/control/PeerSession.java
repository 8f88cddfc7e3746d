package dev.weft.internal.control;

import dev.weft.internal.net.Connector;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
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
 * other frame its own place in the order. Times are by {@link ConnectionManager#now}.
 */
final class PeerSession implements FramedSocket.Handler, Connector.Outcome {
  private static final int PING = 0;
  private static final int PONG = 1;
  private static final int GOODBYE = 2;

  /** Frames from this type up are the switchboard's. */
  static final int FIRST_MESSAGE = 3;

  private static final long NEVER = -1;
  private static final long RECONNECT_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** A peer that was heard this recently is not probed before it is written to. */
  private static final long RECENT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final ConnectionManager manager;
  private final int peer;
  private final List<FramedSocket> connections = new ArrayList<>();
  private final ResendQueue outgoing = new ResendQueue();
  private final DeathEvidence evidence;
  private @Nullable Connector connector;
  private long received;
  private long acknowledged;
  private long lastHeard;
  private long lastPinged;
  private long unansweredSince = NEVER;
  private long disconnectedSince = NEVER;
  private long lastRedial = NEVER;
  private boolean leaving;
  private PeerState announced = PeerState.PRESENT;
  private volatile boolean met;
  private volatile boolean connected;
  private volatile boolean quiet;
  private volatile PeerState state = PeerState.PRESENT;
  private volatile String obstacle = "";
  private volatile @Nullable ShortageException shortage;

  PeerSession(ConnectionManager manager, int peer) {
    this.manager = manager;
    this.peer = peer;
    evidence = new DeathEvidence(manager, peer);
    lastHeard = manager.now();
    lastPinged = lastHeard;
  }

  PeerState presence() {
    return state;
  }

  /** Whether the peer is silent, or about to be. */
  boolean isQuiet() {
    return quiet && !state.isLost();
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
    return connected || state.isLost() ? null : shortage;
  }

  void reach() {
    if (connections.isEmpty() && connector == null && !state.isGone() && !leaving) {
      connector = manager.dial(peer, this);
    }
  }

  /** Takes a frame from {@link ResendQueue#frame}. */
  void send(byte[] frame) {
    if (!state.isGone()) {
      outgoing.add(frame);
      write();
      reach();
    }
  }

  void adopt(FramedSocket connection) {
    if (state.isGone()) {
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
    return state != PeerState.PRESENT
        || (connections.isEmpty()
            ? connector == null || shortage != null
            : outgoing.isWritten() && connections.getLast().isFlushed());
  }

  boolean isParted() {
    return (connections.isEmpty() && connector == null) || state != PeerState.PRESENT;
  }

  /** Silence counts from the first ping without an answer, as a pause may begin just before it. */
  void age(long now) {
    if (shortage() != null) {
      unansweredSince = NEVER;
    } else if (unansweredSince == NEVER && now - lastHeard > manager.pingNanos) {
      unansweredSince = now;
    }
    quiet = unansweredSince != NEVER && now - unansweredSince > manager.quietNanos;
  }

  /** Asks a quiet peer for a sign of life, and gives up on it at the limit. */
  void check(long now) {
    announce();
    if (state.isGone() || leaving) {
      return;
    }
    if (connector != null) {
      obstacle = connector.obstacle();
    }
    write();
    if (unansweredSince != NEVER && now - lastPinged > manager.pingNanos) {
      lastPinged = now;
      signalAll(PING);
      if (now - lastHeard < manager.silenceNanos) {
        reach();
      }
    } else if (received > acknowledged) {
      signalAll(PONG);
    }
    if (state.isLost()) {
      return;
    }
    reach();
    if (disconnectedSince != NEVER && now - disconnectedSince > RECONNECT_NANOS) {
      lose();
    } else if (unansweredSince != NEVER && now - unansweredSince > manager.silenceNanos) {
      become(PeerState.SILENT);
    }
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    lastHeard = manager.now();
    unansweredSince = NEVER;
    quiet = false;
    evidence.heard();
    if (!met) {
      met = true;
      manager.wake();
    }
    become(PeerState.PRESENT);
    int type = frame.getByte();
    long number = frame.getLong();
    if (type == PING || type == PONG) {
      outgoing.acknowledge(number);
      if (type == PING) {
        signal(connection, PONG);
      }
    } else if (number > received + 1) {
      throw new MessageDecoder.MalformedException("a frame is missing");
    } else if (number > received) {
      deliver(type, frame);
    }
  }

  private void deliver(int type, MessageDecoder frame) {
    received++;
    try {
      if (type == GOODBYE) {
        become(PeerState.LEFT);
      } else {
        manager.received(peer, type, frame);
      }
    } catch (RuntimeException | Error e) {
      if (HeapReserve.isOutOfMemory(e)) {
        received--;
      }
      throw e;
    }
  }

  @Override
  public void ended(FramedSocket connection, @Nullable IOException cause) {
    connections.remove(connection);
    connected = !connections.isEmpty();
    outgoing.rewind();
    if (connected) {
      // The peer's last words may still be on the other connection.
      write();
      signalAll(PING);
    } else if (!leaving) {
      long now = manager.now();
      evidence.disconnected(cause, unansweredSince != NEVER);
      disconnectedSince = met && disconnectedSince == NEVER ? now : disconnectedSince;
      if (met && evidence.isProven()) {
        become(PeerState.DEAD);
      } else if (lastRedial == NEVER || now - lastRedial > RECONNECT_NANOS) {
        // Connections that keep ending are dialled by the next check, which bounds the rate.
        reach();
        lastRedial = now;
      }
    }
    manager.wake();
  }

  @Override
  public void connected(FramedSocket connection) {
    connector = null;
    shortage = null;
    adopt(connection);
  }

  @Override
  public void refused(String reason) {
    obstacle = reason;
    connector = null;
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
    manager.wake();
    return true;
  }

  private void write() {
    if (connected && !outgoing.isWritten() && mayWrite()) {
      outgoing.writeTo(connections.getLast());
    }
  }

  private void signalAll(int type) {
    if (connected && mayWrite()) {
      for (FramedSocket connection : connections) {
        signal(connection, type);
      }
    }
  }

  private void signal(FramedSocket connection, int type) {
    connection.send(new MessageEncoder().putByte(type).putLong(received).toBytes());
    acknowledged = received;
  }

  private boolean mayWrite() {
    return manager.now() - lastHeard < RECENT_NANOS || !evidence.hasEnded();
  }

  private void lose() {
    evidence.unreachable();
    if (evidence.isProven()) {
      become(met ? PeerState.DEAD : PeerState.ABSENT);
    } else {
      become(met ? PeerState.BROKEN : PeerState.UNREACHABLE);
    }
  }

  private void become(PeerState next) {
    if (!state.isGone()) {
      state = next;
    }
    announce();
  }

  private void announce() {
    PeerState now = state;
    if (announced == now) {
      return;
    }
    if (now.isGone()) {
      if (connector != null) {
        connector.cancel();
        connector = null;
      }
      while (!connections.isEmpty()) {
        connections.removeLast().close();
      }
      connected = false;
      outgoing.clear();
    }
    manager.changed(peer, now);
    announced = now;
  }
}
