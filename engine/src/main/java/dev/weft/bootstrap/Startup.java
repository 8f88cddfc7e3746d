package dev.weft.bootstrap;

import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.os.ShortageException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * The steps of start-up that follow the meeting: connecting to the neighbours, and all-gathers. A
 * rank that fails in them tells its neighbours why, and they pass it on.
 */
final class Startup {
  private static final Topic GATHER = new Topic("startup", 0);
  private static final Topic FAILURE = new Topic("startup", 1);
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  private final Job job;
  private final Switchboard board;
  private final Roster roster;
  private final Duration limit;
  private final Set<Integer> neighbours;

  Startup(Job job, Switchboard board, Roster roster, Duration limit) {
    this.job = job;
    this.board = board;
    this.roster = roster;
    this.limit = limit;
    neighbours = Overlay.neighbours(roster.rank(), roster.size());
  }

  void connect() {
    for (int peer : neighbours) {
      if (peer < roster.rank()) {
        job.watch(peer);
      }
    }
    for (int peer : neighbours) {
      BooleanSupplier met = () -> job.hasMet(peer);
      // Dialling a peer that should have dialled shows whether it is gone, or why it cannot.
      if (!await(met, peer, SECOND)) {
        job.watch(peer);
        if (!await(met, peer, limit.toNanos())) {
          throw timeout(peer, "cannot be reached" + whereAndWhy(peer));
        }
      }
    }
  }

  /** Bruck's algorithm, whose partners are all neighbours. */
  List<byte[]> allGather(byte[] mine) {
    int rank = roster.rank();
    int size = roster.size();
    List<byte[]> parts = new ArrayList<>(List.of(mine.clone()));
    long patience = limit.toNanos();
    for (int step = 1; step < size; step *= 2) {
      int count = Math.min(step, size - step);
      for (byte[] part : batches(parts.subList(0, count))) {
        job.post((rank - step + size) % size, GATHER, part);
      }
      int source = (rank + step) % size;
      int wanted = step + count;
      if (!await(() -> receive(source, parts, wanted), source, patience)) {
        throw timeout(source, "joined, but did not finish starting");
      }
      // Whoever is stuck in the earliest round waits for the real culprit, and should speak first.
      patience += SECOND;
    }
    Collections.rotate(parts, rank);
    return List.copyOf(parts);
  }

  private static List<byte[]> batches(List<byte[]> parts) {
    List<byte[]> batches = new ArrayList<>();
    for (int next = 0; next < parts.size(); ) {
      Encoder batch = new Encoder();
      for (long bytes = 0; next < parts.size() && bytes < (1 << 20); next++) {
        batch.putFlag(true).putBytes(parts.get(next));
        bytes += parts.get(next).length;
      }
      batches.add(batch.putFlag(false).toBytes());
    }
    return batches;
  }

  private boolean receive(int source, List<byte[]> parts, int wanted) {
    while (parts.size() < wanted) {
      byte[] batch = job.take(source, GATHER);
      if (batch == null) {
        return false;
      }
      for (Decoder in = new Decoder(batch); in.getFlag(); ) {
        parts.add(in.getBytes());
      }
    }
    return true;
  }

  private boolean await(BooleanSupplier condition, int peer, long nanos) {
    try {
      return board.await(
          () -> {
            // Read first: whatever the peer sent before it went has then arrived.
            Presence presence = job.presence(peer);
            if (condition.getAsBoolean()) {
              return true;
            }
            throwIfFailed(peer, presence);
            return false;
          },
          nanos);
    } catch (InterruptedException e) {
      throw announce(Meeting.interrupted(roster.rank()));
    }
  }

  private void throwIfFailed(int peer, Presence presence) {
    for (int neighbour : neighbours) {
      byte[] report = job.take(neighbour, FAILURE);
      if (report != null) {
        Decoder in = new Decoder(report);
        throw announce(
            in.getFlag()
                ? new WeftTimeoutException(in.getText(), in.getRanks(roster.size()))
                : new PeerLostException(in.getText(), in.getRanks(roster.size())));
      }
    }
    ShortageException shortage = job.shortageTowards(peer);
    if (shortage != null) {
      throw announce(exhausted(job.name(roster.rank()), roster.rank(), shortage));
    }
    // Start-up has its own limit: a JVM that is still warming up can be silent for long.
    if (presence.isLost()) {
      String what =
          switch (presence) {
            case LEFT -> "left during start-up; see its log";
            case DEAD -> "died during start-up; see its log";
            case BROKEN -> "died during start-up, or was cut off; see its log";
            default -> "was lost during start-up" + whereAndWhy(peer);
          };
      throw announce(new PeerLostException(job.name(peer) + " " + what, List.of(peer)));
    }
  }

  private String whereAndWhy(int peer) {
    Contact contact = board.known(peer);
    String obstacle = contact == null ? "" : contact.obstacle();
    String refusal = roster.door().lastRefusal();
    return " at "
        + Addresses.show(roster.cards().get(peer).address())
        + (obstacle.isEmpty() ? "" : ": " + obstacle)
        + (refusal == null ? "" : " (this rank " + refusal + ")")
        + ". If that address is wrong, set WEFT_INTERFACE or WEFT_ADDRESS there";
  }

  private WeftException timeout(int peer, String what) {
    return announce(
        new WeftTimeoutException(
            "start-up timed out after " + Words.time(limit) + ": " + job.name(peer) + " " + what,
            List.of(peer)));
  }

  static WeftException exhausted(String name, int rank, Throwable shortage) {
    WeftException failure =
        new GroupAbortedException(
            "during start-up, " + name + " " + ShortageException.describe(shortage), List.of(rank));
    failure.initCause(shortage);
    return failure;
  }

  WeftException announce(WeftException failure) {
    byte[] report =
        new Encoder()
            .putFlag(failure instanceof WeftTimeoutException)
            .putText(Words.reason(failure))
            .putRanks(failure.culprits())
            .toBytes();
    for (int neighbour : neighbours) {
      if (job.hasMet(neighbour)) {
        job.post(neighbour, FAILURE, report);
      }
    }
    return failure;
  }
}
