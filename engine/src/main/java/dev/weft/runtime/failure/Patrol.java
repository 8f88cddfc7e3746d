package dev.weft.runtime.failure;

import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Overlay;
import dev.weft.bootstrap.Presence;
import dev.weft.bootstrap.Words;
import dev.weft.os.ShortageException;
import dev.weft.runtime.failure.Failure.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Fails a group when a member dies or falls silent, or has left while a call needs it. It runs on
 * the side channel's thread under the supervisor's lock, so calls themselves check nothing.
 */
final class Patrol {
  /** What a rank sent before it vanished has arrived by then. */
  private static final long IN_FLIGHT_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

  private final Supervisor supervisor;
  private final Watch watch;
  private final Job job;
  private final BitSet members = new BitSet();
  private final BitSet toldOfWait = new BitSet();

  Patrol(Supervisor supervisor, Watch watch, GroupId group) {
    this.supervisor = supervisor;
    this.watch = watch;
    job = supervisor.job;
    group.members().forEach(members::set);
  }

  void begin() {
    List<Integer> ranks = watch.group.members();
    for (int position : Overlay.neighbours(ranks.indexOf(job.rank()), ranks.size())) {
      job.watch(ranks.get(position));
    }
    job.contacts().forEach(this::checkPresence);
  }

  boolean isMember(int rank) {
    return members.get(rank);
  }

  void checkPresence(int peer) {
    if (!isMember(peer) || watch.raised()) {
      return;
    }
    Presence presence = job.presence(peer);
    if (departure(peer) != null) {
      checkDeparted(peer);
    } else if (presence == Presence.DEAD || presence == Presence.BROKEN) {
      fail(loss(peer));
    } else if (presence == Presence.SILENT) {
      fail(silence());
    }
  }

  /** A collective that the peer never completed cannot end well, whoever this rank waits for. */
  void checkDeparted(int peer) {
    Departure departure = departure(peer);
    // A rank that gave up in shrink() bids the new group farewell, whether it is in it or not.
    if (departure != null && isMember(peer) && !watch.raised()) {
      for (Lines.Line line : watch.lines.all()) {
        if (line.peer == Lines.EVERYONE
            ? line.turn() > departure.collectives()
            : line.peer == peer && isUnmatched(line, departure)) {
          fail(departure.blame(peer, job.name(peer)));
        }
      }
    }
  }

  private static boolean isUnmatched(Lines.Line line, Departure departure) {
    return line.turn() > (line.outgoing ? departure.received() : departure.sent());
  }

  void round() {
    if (watch.raised()) {
      return;
    }
    boolean busy = false;
    for (Lines.Line line : watch.lines.all()) {
      if (line.look()) {
        checkBuffers(line);
        for (int peer : watch.lines.awaited(line.activity)) {
          checkAwaited(peer, line);
        }
      }
      busy |= line.turn() != 0;
    }
    if (busy) {
      watch.ledger.departures.keySet().forEach(this::checkDeparted);
    }
  }

  /** A peer that reads the buffer would find it gone, and could not tell whose fault that is. */
  void checkBuffers(Lines.Line line) {
    if (!watch.raised() && line.activity.hasClosedBuffer()) {
      fail(watch.closedArena());
    }
  }

  private void checkAwaited(int peer, Lines.Line line) {
    if (!toldOfWait.get(peer)) {
      supervisor.tell(peer, Notice.WAITING.about(watch.ledger.id).toBytes());
      toldOfWait.set(peer);
    }
    if (departure(peer) != null) {
      checkLastData(peer, line);
    } else if (line.age() > IN_FLIGHT_NANOS) {
      Failure absence = absence(peer);
      Failure failure = absence != null ? absence : supervisor.shrinkAwaitingUs(peer);
      if (failure != null) {
        fail(failure);
      }
    }
  }

  /** A peer that has left in good order may have been cut off before its last data got through. */
  private void checkLastData(int peer, Lines.Line line) {
    Presence presence = job.presence(peer);
    if (presence == Presence.SILENT
        || (presence.isLost() && line.timeAwaiting(peer) > job.liveness().toNanos())) {
      fail(
          new Failure(
              Kind.SILENT,
              job.name(peer)
                  + " has left the group, but its last data did not reach "
                  + job.name(job.rank())
                  + "; check the link between them",
              List.of(peer)));
    }
  }

  /** Why the peer can do nothing more for this rank in this group, or null if it still can. */
  @Nullable Failure absence(int peer) {
    Departure departure = departure(peer);
    if (departure != null) {
      return departure.blame(peer, job.name(peer));
    }
    return job.presence(peer).isLost() ? loss(peer) : shortageTowards(peer);
  }

  /** This rank's own fault, if it has no descriptor with which to reach the peer. */
  @Nullable Failure shortageTowards(int peer) {
    ShortageException shortage = job.shortageTowards(peer);
    return shortage == null ? null : supervisor.ownError(Kind.GIVEN_UP, shortage);
  }

  private @Nullable Departure departure(int peer) {
    Departure departure = watch.ledger.departures.get(peer);
    boolean stillExiting =
        departure != null
            && departure.manner() == Departure.Manner.EXITING
            && job.presence(peer) == Presence.PRESENT;
    return stillExiting ? null : departure;
  }

  private Failure loss(int peer) {
    Failure cause = supervisor.exits.cause(peer);
    if (cause != null) {
      return cause.behind(job.name(peer) + " exited");
    }
    String what =
        supervisor.exits.isExiting(peer)
            ? " exited while a peer still needed it"
            : switch (job.presence(peer)) {
              case DEAD -> " died: its process ended without closing the group";
              case BROKEN ->
                  " died, or is cut off: its connection to "
                      + job.name(job.rank())
                      + " ended, and no new one could be made";
              case UNREACHABLE ->
                  " is gone, or a firewall refuses connections from " + job.name(job.rank());
              case LEFT -> " left the job while a peer still needed it";
              default -> " is gone: its process has ended or left the job";
            };
    return new Failure(
        Kind.GONE,
        job.name(peer) + what + "; see its log, then restart the job or shrink() the group",
        List.of(peer));
  }

  /** The ranks of one host fall silent together, but reach the limit at different moments. */
  private Failure silence() {
    List<Integer> quiet = new ArrayList<>();
    int heard = 0;
    for (int peer : job.contacts()) {
      if (isMember(peer) && job.isQuiet(peer) && departure(peer) == null) {
        quiet.add(peer);
      } else if (job.presence(peer) == Presence.PRESENT) {
        heard++;
      }
    }
    String observer = job.name(job.rank());
    return new Failure(
        Kind.SILENT,
        Phrases.names(quiet, job::name)
            + " gave no sign of life for "
            + Words.time(job.liveness())
            + (heard == 0 && quiet.size() > 1
                ? ", as seen by " + observer + ", which hears nobody and may itself be cut off"
                : ": a stopped process, a failed host or a cut link to " + observer)
            + "; if pauses that long are normal here, raise WEFT_LIVENESS",
        quiet);
  }

  private void fail(Failure failure) {
    supervisor.fail(watch.ledger, failure);
  }
}
