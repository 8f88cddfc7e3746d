package dev.weft.internal.transport.verbs;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.net.Topic;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.jspecify.annotations.Nullable;

/**
 * Connects the frame queue pairs of two ranks, by exchanging their endpoints over the control
 * channel. Each attempt has a generation number. When either end gives its queue pairs up, both
 * move on to the next generation, and messages about older ones are dropped.
 */
final class QueuePairHandshake {
  private static final Topic TOPIC = new Topic("verbs", 0);
  private static final byte ENDPOINTS = 0;
  private static final byte READY = 1;
  private static final byte BROKEN = 2;

  /** Like {@link #BROKEN}, when the cause is that the sender ran out of something. */
  private static final byte EXHAUSTED = 3;

  private final ControlChannel control;
  private final int peer;

  private long generation;
  private @Nullable ByteBuffer peerEndpoints;
  private boolean peerReady;
  private boolean offered;
  private boolean connected;
  private @Nullable String peerFailure;
  private boolean peerExhausted;

  /** A message that has been taken, kept in case there is no memory to read it. */
  private byte @Nullable [] unread;

  QueuePairHandshake(ControlChannel control, int peer) {
    this.control = control;
    this.peer = peer;
  }

  /** Takes the next steps; true once both ends can receive. */
  boolean advance(QueuePairSet queuePairs) {
    if (!offered) {
      offered = true;
      post(ENDPOINTS, queuePairs.endpoints());
    }
    readPeerMessages();
    if (!connected && peerEndpoints != null && peerFailure == null) {
      queuePairs.connect(peerEndpoints);
      connected = true;
      post(READY, new byte[0]);
    }
    return connected && peerReady;
  }

  /** Reads the peer's messages, up to the end of this generation. */
  void readPeerMessages() {
    while (peerFailure == null) {
      unread = unread == null ? control.take(peer, TOPIC) : unread;
      if (unread == null) {
        return;
      }
      ByteBuffer message = ByteBuffer.wrap(unread);
      if (message.getLong() == generation) {
        byte kind = message.get();
        peerExhausted = kind == EXHAUSTED;
        switch (kind) {
          case ENDPOINTS -> peerEndpoints = message;
          case READY -> peerReady = true;
          default -> peerFailure = StandardCharsets.UTF_8.decode(message).toString();
        }
      }
      unread = null;
    }
  }

  /** Why the peer gave this generation up, if it has. */
  @Nullable String peerFailure() {
    return peerFailure;
  }

  /** Whether {@link #peerFailure} is what the peer ran out of. */
  boolean isPeerExhausted() {
    return peerExhausted;
  }

  void abandon(String reason, boolean exhausted) {
    if (peerFailure == null) {
      post(exhausted ? EXHAUSTED : BROKEN, reason.getBytes(StandardCharsets.UTF_8));
    }
    generation++;
    peerEndpoints = null;
    peerFailure = null;
    peerReady = false;
    offered = false;
    connected = false;
  }

  private void post(byte kind, byte[] body) {
    ByteBuffer message = ByteBuffer.allocate(Long.BYTES + 1 + body.length);
    control.post(peer, TOPIC, message.putLong(generation).put(kind).put(body).array());
  }
}
