package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.failure.Failure.Kind;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.transport.Delivery;
import dev.weft.internal.transport.Delivery.Status;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Decides whether one link has delivered its data, and if not, who is at fault. */
final class DeliveryWait {
  /** The end of a link and the news that explains it travel apart. */
  private static final long IN_FLIGHT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  /** A peer that is closing too answers by that, which saves a connection to it. */
  private static final long BEFORE_DIALLING_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  private static final long NEVER = -1;

  private final FailureCoordinator coordinator;
  private final ControlPlane control;
  private final Deliveries.Entry entry;
  private final Delivery delivery;
  private final int peer;
  private final long mark;

  /** Whether the program has heard of a failure since it sent the data. */
  private final boolean warned;

  /** The timeout of a view through which the last data was sent, if it is longer than the job's. */
  private final long longerTimeout;

  private long confirmed;
  private long lastProgress;
  private long hopelessSince = NEVER;
  private @Nullable Failure loss;

  DeliveryWait(FailureCoordinator coordinator, Deliveries.Entry entry, long mark) {
    this.coordinator = coordinator;
    this.entry = entry;
    this.mark = mark;
    control = coordinator.control;
    delivery = entry.delivery;
    peer = entry.peer;
    warned = entry.sentBeforeFailure == mark;
    Map<Integer, Long> timeouts = entry.record.sendingTimeouts;
    long own =
        Math.max(
            timeouts.getOrDefault(peer, 0L), timeouts.getOrDefault(QueueInspector.EVERYONE, 0L));
    longerTimeout = own > control.timeout().toNanos() ? own : 0;
  }

  /** Takes a look, {@code now} nanoseconds into the wait. */
  boolean isOver(long now, boolean ask) {
    PeerState state = control.peerState(peer);
    if (state.isLost() || (ask && (now > BEFORE_DIALLING_NANOS || control.isConnected(peer)))) {
      delivery.refresh();
    }
    Status status = delivery.status(mark);
    if (status == Status.DELIVERED) {
      return true;
    }
    if (delivery.confirmed() > confirmed) {
      confirmed = delivery.confirmed();
      lastProgress = now;
    }
    boolean unanswered = status == Status.UNCONFIRMED && now > coordinator.answerNanos;
    // No receive can start in a group that has failed.
    boolean unreadable = (unanswered || status == Status.INCOMPLETE) && groupFailure() != null;
    if (hasEnded(status) || state != PeerState.PRESENT || unreadable) {
      hopelessSince = hopelessSince == NEVER ? now : hopelessSince;
      if (warned || now - hopelessSince < IN_FLIGHT_NANOS) {
        return warned;
      }
      loss = explain(status, state);
      return true;
    }
    hopelessSince = NEVER;
    if (warned && unanswered) {
      return true;
    }
    loss = now > coordinator.answerNanos ? reasonToStop(status, now - lastProgress) : null;
    return loss != null;
  }

  /** What to tell the program once the wait is over, if anything. */
  @Nullable Failure loss() {
    return loss;
  }

  private @Nullable Failure reasonToStop(Status status, long idleNanos) {
    long timeout = Math.max(control.timeout().toNanos(), longerTimeout);
    Throwable shortage = control.shortageTowards(peer);
    if (shortage != null) {
      return loss(
          Kind.GIVEN_UP, coordinator.ownError(Kind.GIVEN_UP, shortage).message(), control.rank());
    } else if (Thread.currentThread().isInterrupted()) {
      return loss(Kind.GIVEN_UP, "the sender was interrupted while it waited", control.rank());
    } else if (idleNanos > timeout) {
      String what = status == Status.UNCONFIRMED ? "confirmed nothing" : "took no more of it";
      String why = "the receiver " + what + " for " + MessageFormats.time(timeout);
      return loss(
          Kind.LATE,
          why + "; receive sooner, or raise " + MessageFormats.timeoutSetting(longerTimeout),
          peer);
    }
    return null;
  }

  /** Null if the receiver left in good order, and nothing shows that it missed anything. */
  private @Nullable Failure explain(Status status, PeerState state) {
    boolean left = state == PeerState.LEFT || state == PeerState.ABSENT;
    Failure cause = groupFailure();
    synchronized (coordinator) {
      left |= state.isLost() && coordinator.exits.isExiting(peer);
      cause = cause == null ? coordinator.deliveries.unreported() : cause;
    }
    if (left && status == Status.UNCONFIRMED) {
      return null;
    } else if (!left && state == PeerState.SILENT) {
      String why =
          "the receiver gave no sign of life for " + MessageFormats.time(control.liveness());
      return loss(Kind.SILENT, why + "; check its host, or raise WEFT_LIVENESS", peer);
    } else if (!left && state.isLost() && status != Status.REFUSED) {
      return loss(Kind.GONE, "the receiver has ended, or is cut off; see its log", peer);
    } else if (cause != null) {
      return cause.behind(headline());
    } else if (left || status == Status.REFUSED) {
      String why = "the receiver left the group first; check that every send has its receive";
      return loss(Kind.LEFT, why, peer);
    }
    return loss(Kind.LINK_BROKEN, delivery.breakage(), control.rank(), peer);
  }

  private static boolean hasEnded(Status status) {
    return status == Status.REFUSED || status == Status.BROKEN;
  }

  private @Nullable Failure groupFailure() {
    synchronized (coordinator) {
      return entry.record.failure;
    }
  }

  private Failure loss(Kind kind, String why, Integer... culprits) {
    return new Failure(kind, headline() + ": " + why, List.of(culprits));
  }

  private String headline() {
    return ("data that " + control.name(control.rank()) + " sent in group " + entry.group)
        + (" may never reach " + control.name(peer));
  }
}
