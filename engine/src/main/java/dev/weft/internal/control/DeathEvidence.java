package dev.weft.internal.control;

import dev.weft.internal.rendezvous.Member;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a peer's death is proven. This host's kernel must show that it has ended, and its
 * connection must have lasted until then. A peer that was cut off first may have gone on with a
 * group of its own, and finished the job, without a word of that reaching this rank.
 */
final class DeathEvidence {
  /** The kernel has closed the sockets of a process that it is ending by then. */
  private static final long TEARDOWN_NANOS = TimeUnit.SECONDS.toNanos(3);

  /** The reset for a socket that this kernel has closed has arrived by then. */
  private static final long DELIVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  /** In so long a pause, a peer can be cut off, go on and end, and the network can come back. */
  private static final long LONG_PAUSE_NANOS = TimeUnit.SECONDS.toNanos(2);

  private final ConnectionManager manager;
  private final Member peer;
  private boolean ended;
  private long endedAt;
  private boolean closed;
  private long closedAt;
  private boolean outlasted;
  private boolean reset;
  private boolean cutOff;

  DeathEvidence(ConnectionManager manager, Member peer) {
    this.manager = manager;
    this.peer = peer;
  }

  /**
   * Nothing must be sent to such a peer: a firewall's answer would look like its kernel's reset.
   */
  boolean hasEnded() {
    LocalProcessProbe probe = manager.probe(peer);
    if (!ended && probe != null && probe.hasEnded()) {
      ended = true;
      endedAt = manager.now();
    }
    return ended;
  }

  boolean isProven() {
    return !cutOff && hasEnded();
  }

  /**
   * The peer owes an answer on a connection that still stands. If that outlasts the peer's sockets,
   * packets were lost, and a later reset only shows that the network is back.
   */
  void unanswered() {
    LocalProcessProbe probe = manager.probe(peer);
    if (closed) {
      outlasted |= manager.now() - closedAt > DELIVERY_NANOS;
    } else if (probe != null && probe.hasClosedSockets()) {
      closed = true;
      closedAt = manager.now();
    }
  }

  void heard() {
    reset = false;
    cutOff = false;
  }

  /** The last connection has ended, in good order if there is no cause. */
  void disconnected(@Nullable IOException cause, boolean wasQuiet) {
    reset = cause != null;
    if (cause != null) {
      // The JDK has this one text for a reset in every locale. Other errors mean lost packets.
      cutOff |= wasQuiet && !"Connection reset".equals(cause.getMessage());
      LocalProcessProbe probe = manager.probe(peer);
      cutOff |= outlasted || (probe != null && probe.isRunning());
      cutOff |= ended && manager.now() - endedAt > TEARDOWN_NANOS;
      // Within a namespace no cable can fail, and a host that swaps pauses ranks and kills one.
      cutOff |= probe instanceof LocalProcessProbe.ByProcess && hasJustWoken();
    }
  }

  private boolean hasJustWoken() {
    ControlPlane.Pause pause = manager.lastPause();
    return pause.nanos() > LONG_PAUSE_NANOS && System.nanoTime() - pause.end() < TEARDOWN_NANOS;
  }

  /** No new connection could be made. If the peer still runs, the network sent the reset. */
  void unreachable() {
    cutOff |= reset && !hasEnded();
  }
}
