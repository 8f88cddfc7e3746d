package dev.weft.internal.failure;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.NeighbourGraph;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.failure.Failure.Kind;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Fails a group when a member dies or falls silent, or has left while a call needs it. It runs on
 * the control plane's thread under the coordinator's lock, so calls themselves check nothing.
 */
final class FailureDetector {
  /** What a rank sent before it vanished has arrived by then. */
  private static final long IN_FLIGHT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final FailureCoordinator coordinator;
  private final GroupHealth health;
  private final ControlPlane control;
  private final BitSet members = new BitSet();
  private final BitSet toldOfWait = new BitSet();

  FailureDetector(FailureCoordinator coordinator, GroupHealth health, GroupId group) {
    this.coordinator = coordinator;
    this.health = health;
    control = coordinator.control;
    group.members().forEach(members::set);
  }

  void begin() {
    List<Integer> ranks = health.group.members();
    for (int position : NeighbourGraph.neighbours(ranks.indexOf(control.rank()), ranks.size())) {
      control.watch(ranks.get(position));
    }
    control.knownPeers().forEach(this::checkState);
  }

  boolean isMember(int rank) {
    return members.get(rank);
  }

  void checkState(int peer) {
    if (!isMember(peer) || health.raised()) {
      return;
    }
    PeerState state = control.peerState(peer);
    if (departure(peer) != null) {
      checkDeparted(peer);
    } else if (state == PeerState.DEAD || state == PeerState.BROKEN) {
      fail(loss(peer));
    } else if (state == PeerState.SILENT) {
      fail(silence());
    }
  }

  /** A collective that the peer never completed cannot end well, whoever this rank waits for. */
  void checkDeparted(int peer) {
    Departure departure = departure(peer);
    // A rank that gave up in shrink() bids the new group farewell, whether it is in it or not.
    if (departure != null && isMember(peer) && !health.raised()) {
      for (QueueInspector.Entry queue : health.queues.all()) {
        if (queue.peer == QueueInspector.EVERYONE
            ? queue.turn() > departure.collectives()
            : queue.peer == peer && isUnmatched(queue, departure)) {
          fail(departure.blame(peer, control.name(peer)));
        }
      }
    }
  }

  private static boolean isUnmatched(QueueInspector.Entry queue, Departure departure) {
    return queue.turn() > (queue.outgoing ? departure.received() : departure.sent());
  }

  void round() {
    if (health.raised()) {
      return;
    }
    boolean busy = false;
    for (QueueInspector.Entry queue : health.queues.all()) {
      if (queue.look()) {
        checkBuffers(queue);
        for (int peer : health.queues.awaited(queue.status)) {
          checkAwaited(peer, queue);
        }
      }
      busy |= queue.turn() != 0;
    }
    if (busy) {
      for (int peer : health.record.departures.keySet()) {
        checkDeparted(peer);
      }
    }
  }

  /** A peer that reads the buffer would find it gone, and could not tell whose fault that is. */
  void checkBuffers(QueueInspector.Entry queue) {
    if (!health.raised() && queue.status.hasClosedBuffer()) {
      fail(health.closedArena());
    }
  }

  private void checkAwaited(int peer, QueueInspector.Entry queue) {
    if (!toldOfWait.get(peer)) {
      coordinator.tell(peer, MessageType.WAITING.about(health.record.id).toBytes());
      toldOfWait.set(peer);
    }
    if (departure(peer) != null) {
      checkLastData(peer, queue);
    } else if (queue.age() > IN_FLIGHT_NANOS) {
      Failure absence = absence(peer);
      Failure failure = absence != null ? absence : coordinator.shrinkAwaitingUs(peer);
      if (failure != null) {
        fail(failure);
      }
    }
  }

  /** A peer that has left in good order may have been cut off before its last data got through. */
  private void checkLastData(int peer, QueueInspector.Entry queue) {
    PeerState state = control.peerState(peer);
    if (state == PeerState.SILENT
        || (state.isLost() && queue.timeAwaiting(peer) > control.liveness().toNanos())) {
      fail(
          new Failure(
              Kind.SILENT,
              control.name(peer)
                  + " has left the group, but its last data did not reach "
                  + control.name(control.rank())
                  + "; check the link between them",
              List.of(peer)));
    }
  }

  /** Why the peer can do nothing more for this rank in this group, or null if it still can. */
  @Nullable Failure absence(int peer) {
    Departure departure = departure(peer);
    if (departure != null) {
      return departure.blame(peer, control.name(peer));
    }
    return control.peerState(peer).isLost() ? loss(peer) : shortageTowards(peer);
  }

  /** This rank's own fault, if it has no descriptor with which to reach the peer. */
  @Nullable Failure shortageTowards(int peer) {
    ShortageException shortage = control.shortageTowards(peer);
    return shortage == null ? null : coordinator.ownError(Kind.GIVEN_UP, shortage);
  }

  private @Nullable Departure departure(int peer) {
    Departure departure = health.record.departures.get(peer);
    boolean stillExiting =
        departure != null
            && departure.manner() == Departure.Manner.EXITING
            && control.peerState(peer) == PeerState.PRESENT;
    return stillExiting ? null : departure;
  }

  private Failure loss(int peer) {
    Failure cause = coordinator.exits.cause(peer);
    if (cause != null) {
      return cause.behind(control.name(peer) + " exited");
    }
    String what =
        coordinator.exits.isExiting(peer)
            ? " exited while a peer still needed it"
            : switch (control.peerState(peer)) {
              case DEAD -> " died: its process ended without closing the group";
              case BROKEN ->
                  " died, or is cut off: its connection to "
                      + control.name(control.rank())
                      + " ended, and no new one could be made";
              case UNREACHABLE ->
                  " is gone, or a firewall refuses connections from "
                      + control.name(control.rank());
              case LEFT -> " left the job while a peer still needed it";
              default -> " is gone: its process has ended or left the job";
            };
    Failure loss =
        new Failure(
            control.peerState(peer) == PeerState.LEFT ? Kind.LEFT : Kind.GONE,
            control.name(peer) + what + "; see its log, then restart the job or shrink() the group",
            List.of(peer));
    // A rank that fails in split() never makes the subgroup, so it says nothing there.
    Failure own = health.givenUpAbove(peer);
    return own == null ? loss : loss.adding("Before that, " + own.message());
  }

  /** The ranks of one host fall silent together, but reach the limit at different moments. */
  private Failure silence() {
    List<Integer> quiet = new ArrayList<>();
    int heard = 0;
    for (int peer : control.knownPeers()) {
      if (isMember(peer) && control.isQuiet(peer) && departure(peer) == null) {
        quiet.add(peer);
      } else if (control.peerState(peer) == PeerState.PRESENT) {
        heard++;
      }
    }
    String observer = control.name(control.rank());
    return new Failure(
        Kind.SILENT,
        MessageFormats.names(quiet, control::name)
            + " gave no sign of life for "
            + MessageFormats.time(control.liveness())
            + (heard == 0 && quiet.size() > 1
                ? ", as seen by " + observer + ", which hears nobody and may itself be cut off"
                : ": a stopped process, a failed host or a cut link to " + observer)
            + "; if pauses that long are normal here, raise WEFT_LIVENESS",
        quiet);
  }

  private void fail(Failure failure) {
    coordinator.conclude(health.record, failure);
  }
}
