package dev.weft.internal.control;

import dev.weft.internal.net.Connector;
import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Member;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The control connection to one member, and the {@link PeerState} that follows from it. A
 * connection that ends is made again, and no frame is lost or repeated. If both members connect at
 * once there are two connections, and each sends on its newest. A session belongs to the member's
 * identity, so another process with the same rank would get a session of its own.
 *
 * <p>A frame begins with a type and a number. In a ping or pong, that is the number of the last
 * frame received. In any other frame it is the frame's own number. Times are by {@link
 * ConnectionManager#now}. Methods run on the event loop, but any thread may read a volatile field.
 */
final class PeerSession implements FramedSocket.Handler, Connector.Outcome {
  private static final int PING = 0;
  private static final int PONG = 1;
  private static final int OUT_OF_HEAP = 2;
  private static final int GOODBYE = 3;

  /** Frames from this type up are messages, which the {@link ConnectionManager} reads. */
  static final int FIRST_MESSAGE = 4;

  private static final long NEVER = -1;

  private static final long RECONNECT_NANOS = TimeUnit.SECONDS.toNanos(2);

  /** A peer that was heard this recently is not probed before it is written to. */
  private static final long RECENT_NANOS = TimeUnit.MILLISECONDS.toNanos(5);

  private final ConnectionManager manager;
  private final Member peer;
  private final ByteBuffer outOfHeapFrame =
      FramedSocket.prepare(new MessageEncoder().putByte(OUT_OF_HEAP).putLong(0).toBytes());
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
  private long lastReconnect = NEVER;
  private boolean leaving;
  private PeerState reported = PeerState.PRESENT;
  private volatile boolean wasConnected;
  private volatile boolean connected;
  private volatile long outOfHeapAt = NEVER;
  private volatile boolean quiet;
  private volatile long unansweredNanos;
  private volatile PeerState state = PeerState.PRESENT;
  private volatile String lastProblem = "";
  private volatile @Nullable ShortageException shortage;

  PeerSession(ConnectionManager manager, Member peer) {
    this.manager = manager;
    this.peer = peer;
    evidence = new DeathEvidence(manager, peer);
    lastHeard = manager.now();
    lastPinged = lastHeard;
  }

  PeerState state() {
    return state;
  }

  /** Whether the peer is silent, or about to be. */
  boolean isQuiet() {
    return quiet && !state.isLost();
  }

  /** For how long a ping has been without an answer. */
  long unansweredNanos() {
    return unansweredNanos;
  }

  /** Whether a frame has ever arrived from the peer, so that both know of a connection. */
  boolean wasConnected() {
    return wasConnected;
  }

  /** Whether there is a connection, on which frames of the peer may still arrive. */
  boolean isConnected() {
    return connected;
  }

  /** Why the two have no connection, if that is known. */
  String lastProblem() {
    return lastProblem;
  }

  /** What keeps this process from connecting to the peer, if anything does. */
  @Nullable ShortageException shortage() {
    return connected || state.isLost() ? null : shortage;
  }

  void ensureConnected() {
    if (connections.isEmpty()
        && connector == null
        && !state.isGone()
        && !leaving
        && !manager.isDetached()) {
      connector = manager.connect(peer, this);
    }
  }

  /** Takes a frame from {@link ResendQueue#frame}. */
  void send(byte[] frame) {
    if (!state.isGone()) {
      outgoing.add(frame);
      write();
      ensureConnected();
    }
  }

  void adopt(FramedSocket connection) {
    if (state.isGone()) {
      connection.close();
      return;
    }
    connections.add(connection);
    connection.handOver(this);
    connected = true;
    disconnectedSince = NEVER;
    outgoing.rewind();
    // The first frame tells the other side that this one knows of the connection.
    sendCount(connection, PONG);
    outgoing.writeTo(connection);
  }

  /** Whether the peer has reported a full heap, and has not been seen to get over that. */
  boolean isOutOfHeap() {
    return outOfHeapAt != NEVER;
  }

  /** Works in a full heap, so the peer can name the reason if this rank never speaks again. */
  void reportOutOfHeap() {
    if (!connections.isEmpty()) {
      connections.get(connections.size() - 1).sendPrepared(outOfHeapFrame);
    }
  }

  /** Says goodbye, to which the peer answers by closing the connection. */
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

  boolean isDisconnected() {
    return (connections.isEmpty() && connector == null) || state != PeerState.PRESENT;
  }

  /** Silence counts from the first ping without an answer, as a pause may begin just before it. */
  void measureSilence(long now) {
    if (shortage() != null) {
      unansweredSince = NEVER;
    } else if (unansweredSince == NEVER && now - lastHeard > manager.pingNanos) {
      unansweredSince = now;
    }
    unansweredNanos = unansweredSince == NEVER ? 0 : now - unansweredSince;
    quiet = unansweredNanos > manager.quietNanos;
  }

  /** Asks a quiet peer for a sign of life, and gives up on it at the limit. */
  void check(long now) {
    reportState();
    if (state.isGone() || leaving) {
      return;
    }
    if (connector != null) {
      lastProblem = connector.lastProblem();
    }
    write();
    if (connected && unansweredSince != NEVER) {
      evidence.unanswered();
    }
    if (unansweredSince != NEVER && now - lastPinged > manager.pingNanos) {
      lastPinged = now;
      sendCountToAll(PING);
      if (now - lastHeard < manager.silenceNanos) {
        ensureConnected();
      }
    } else if (received > acknowledged) {
      sendCountToAll(PONG);
    }
    if (state.isLost()) {
      return;
    }
    ensureConnected();
    if (disconnectedSince != NEVER && now - disconnectedSince > RECONNECT_NANOS) {
      giveUp();
    } else if (unansweredSince != NEVER && now - unansweredSince > manager.silenceNanos) {
      become(PeerState.SILENT);
    }
  }

  @Override
  public void received(FramedSocket connection, MessageDecoder frame) {
    lastHeard = manager.now();
    unansweredSince = NEVER;
    unansweredNanos = 0;
    quiet = false;
    evidence.heard();
    if (!wasConnected) {
      wasConnected = true;
      manager.wake();
    }
    become(PeerState.PRESENT);
    int type = frame.getByte();
    long number = frame.getLong();
    // A full heap lets a frame through now and then, so one that comes sooner shows no recovery.
    if (outOfHeapAt != NEVER && lastHeard - outOfHeapAt > manager.silenceNanos) {
      outOfHeapAt = NEVER;
    }
    if (type == OUT_OF_HEAP) {
      outOfHeapAt = lastHeard;
    } else if (type == PING || type == PONG) {
      outgoing.acknowledge(number);
      if (type == PING) {
        sendCount(connection, PONG);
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
      // The peer's last frames may still be on the other connection.
      write();
      sendCountToAll(PING);
    } else if (!leaving) {
      long now = manager.now();
      evidence.disconnected(cause, unansweredSince != NEVER);
      disconnectedSince = wasConnected && disconnectedSince == NEVER ? now : disconnectedSince;
      if (wasConnected && evidence.isProven()) {
        become(PeerState.DEAD);
      } else if (lastReconnect == NEVER || now - lastReconnect > RECONNECT_NANOS) {
        // Connections that keep ending are made again by the next check, which bounds the rate.
        ensureConnected();
        lastReconnect = now;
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
    lastProblem = reason;
    connector = null;
    shortage = null;
    if (connections.isEmpty()) {
      giveUp();
    }
  }

  @Override
  public boolean nothingListens() {
    refused("nothing listens there, or a firewall refuses the connection");
    return false;
  }

  @Override
  public boolean unanswered(String reason) {
    shortage = null;
    if (wasConnected) {
      refused(reason);
    }
    return !wasConnected;
  }

  @Override
  public boolean cannotOpenSocket(ShortageException cause) {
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

  private void sendCountToAll(int type) {
    if (connected && mayWrite()) {
      for (FramedSocket connection : connections) {
        sendCount(connection, type);
      }
    }
  }

  private void sendCount(FramedSocket connection, int type) {
    connection.send(new MessageEncoder().putByte(type).putLong(received).toBytes());
    acknowledged = received;
  }

  private boolean mayWrite() {
    return manager.now() - lastHeard < RECENT_NANOS || !evidence.hasEnded();
  }

  private void giveUp() {
    evidence.unreachable();
    if (evidence.isProven()) {
      become(wasConnected ? PeerState.DEAD : PeerState.ABSENT);
    } else {
      become(wasConnected ? PeerState.BROKEN : PeerState.UNREACHABLE);
    }
  }

  private void become(PeerState next) {
    if (!state.isGone()) {
      state = next;
    }
    reportState();
  }

  private void reportState() {
    PeerState now = state;
    if (reported == now) {
      return;
    }
    if (now.isGone()) {
      disconnect();
    }
    manager.changed(peer, now);
    reported = now;
  }

  void disconnect() {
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
}
