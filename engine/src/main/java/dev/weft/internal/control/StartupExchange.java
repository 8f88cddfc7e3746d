package dev.weft.internal.control;

import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.net.Topic;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.rendezvous.Membership;
import dev.weft.internal.rendezvous.StartupErrors;
import dev.weft.internal.text.MessageFormats;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * The blocking steps of start-up that follow the rendezvous: connecting to the neighbours,
 * all-gathers, and waiting for a peer's answer. A rank that fails in one of them tells its
 * neighbours why, and they pass it on, so that every rank names the same culprit.
 */
final class StartupExchange {
  private static final Topic GATHER = new Topic("startup", 0);
  private static final Topic FAILURE = new Topic("startup", 1);
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);

  /** In a later epoch a running job is held up, so a dead peer must be noticed sooner. */
  private static final long LATER_PATIENCE = SECOND / 10;

  private final ControlPlane control;
  private final ConnectionManager manager;

  private final Duration limit;
  private final BooleanSupplier calledOff;
  private final Set<Integer> neighbours;

  StartupExchange(
      ControlPlane control, ConnectionManager manager, Duration limit, BooleanSupplier calledOff) {
    this.calledOff = calledOff;
    this.control = control;
    this.manager = manager;

    this.limit = limit;
    neighbours = NeighbourGraph.neighbours(control.rank(), control.size());
  }

  void connect() {
    long patience = manager.membership.epoch() == Membership.FIRST_EPOCH ? SECOND : LATER_PATIENCE;
    for (int peer : neighbours) {
      if (peer < control.rank()) {
        control.watch(peer);
      }
    }
    for (int peer : neighbours) {
      BooleanSupplier connected = () -> control.wasConnected(peer);
      // Connecting to a peer that should have connected shows whether it is gone, or why it cannot.
      if (!await(connected, peer, patience)) {
        control.watch(peer);
        if (!await(connected, peer, limit.toNanos())) {
          throw timeout(peer, "cannot be reached" + whereAndWhy(peer));
        }
      }
    }
  }

  /** Waits until something that was asked of one peer has arrived. */
  void awaitAnswer(int peer, BooleanSupplier arrived) {
    if (!await(arrived, peer, limit.toNanos())) {
      throw timeout(peer, "joined, but did not finish starting");
    }
  }

  /** Bruck's algorithm, whose partners are all neighbours. */
  List<byte[]> allGather(byte[] mine) {
    int rank = control.rank();
    int size = control.size();
    List<byte[]> parts = new ArrayList<>(List.of(mine.clone()));
    long limitNanos = limit.toNanos();
    for (int step = 1; step < size; step *= 2) {
      int count = Math.min(step, size - step);
      for (byte[] part : batches(parts.subList(0, count))) {
        control.post((rank - step + size) % size, GATHER, part);
      }
      int source = (rank + step) % size;
      int wanted = step + count;
      if (!await(() -> receive(source, parts, wanted), source, limitNanos)) {
        throw timeout(source, "joined, but did not finish starting");
      }
      // Whoever is stuck in the earliest round waits for the real culprit, and should speak first.
      limitNanos += SECOND;
    }
    Collections.rotate(parts, rank);
    return List.copyOf(parts);
  }

  private static List<byte[]> batches(List<byte[]> parts) {
    List<byte[]> batches = new ArrayList<>();
    for (int next = 0; next < parts.size(); ) {
      MessageEncoder batch = new MessageEncoder();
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
      byte[] batch = control.take(source, GATHER);
      if (batch == null) {
        return false;
      }
      for (MessageDecoder in = new MessageDecoder(batch); in.getFlag(); ) {
        parts.add(in.getBytes());
      }
    }
    return true;
  }

  private boolean await(BooleanSupplier condition, int peer, long nanos) {
    try {
      return manager.await(
          () -> {
            // Read first: whatever the peer sent before it went has then arrived.
            PeerState state = control.peerState(peer);
            if (condition.getAsBoolean()) {
              return true;
            }
            throwIfFailed(peer, state);
            return false;
          },
          nanos);
    } catch (InterruptedException e) {
      throw announce(StartupErrors.interrupted(control.rank()));
    }
  }

  private void throwIfFailed(int peer, PeerState state) {
    for (int neighbour : neighbours) {
      byte[] report = control.take(neighbour, FAILURE);
      if (report != null) {
        MessageDecoder in = new MessageDecoder(report);
        throw announce(
            in.getFlag()
                ? new WeftTimeoutException(in.getText(), in.getRanks(control.size()))
                : new PeerLostException(in.getText(), in.getRanks(control.size())));
      }
    }
    if (calledOff.getAsBoolean()) {
      throw announce(
          new PeerLostException(
              "the members' group failed while they admitted newcomers", List.of()));
    }
    ShortageException shortage = control.shortageTowards(peer);
    if (shortage != null) {
      throw announce(
          StartupErrors.exhausted(control.name(control.rank()), control.rank(), shortage));
    }
    // Start-up has its own limit: a JVM that is still warming up can be silent for long.
    if (state.isLost()) {
      String what =
          switch (state) {
            case LEFT -> "left during start-up; see its log";
            case DEAD -> "died during start-up; see its log";
            case BROKEN -> "died during start-up, or was cut off; see its log";
            default -> "was lost during start-up" + whereAndWhy(peer);
          };
      throw announce(new PeerLostException(control.name(peer) + " " + what, List.of(peer)));
    }
  }

  private String whereAndWhy(int peer) {
    PeerSession session = manager.existingSession(control.member(peer));
    String lastProblem = session == null ? "" : session.lastProblem();
    String refusal = manager.lastRefusal();
    List<InetSocketAddress> tried = manager.route(control.member(peer)).addresses();
    return " at "
        + String.join(" or ", tried.stream().map(LocalAddresses::showWithSource).toList())
        + (lastProblem.isEmpty() ? "" : ": " + lastProblem)
        + (refusal == null ? "" : " (this rank " + refusal + ")")
        + ". If that address is wrong, set WEFT_INTERFACE or WEFT_ADDRESS there. If a firewall is in the way, set WEFT_PORTS to a range that it admits";
  }

  private WeftException timeout(int peer, String what) {
    return announce(
        new WeftTimeoutException(
            "start-up timed out after "
                + MessageFormats.time(limit)
                + ": "
                + control.name(peer)
                + " "
                + what,
            List.of(peer)));
  }

  WeftException announce(WeftException failure) {
    byte[] report =
        new MessageEncoder()
            .putFlag(failure instanceof WeftTimeoutException)
            .putText(MessageFormats.reason(failure))
            .putRanks(failure.culprits())
            .toBytes();
    for (int neighbour : neighbours) {
      if (control.wasConnected(neighbour)) {
        control.post(neighbour, FAILURE, report);
      }
    }
    return failure;
  }
}
