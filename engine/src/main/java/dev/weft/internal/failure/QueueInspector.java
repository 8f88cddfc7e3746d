package dev.weft.internal.failure;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.call.CallLabel;
import dev.weft.internal.call.CallSignature;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads a group's call queues from outside, in world ranks, under the coordinator's lock. */
final class QueueInspector {
  /** The peer of the queue that carries the collectives. */
  static final int EVERYONE = -1;

  /** One queue, and since when its current call has been seen running. */
  static final class Entry {
    final QueueStatus status;
    final int peer;
    final boolean outgoing;
    private final Map<Integer, PauseAwareTimer> waits = new HashMap<>();
    private long seenTurn;
    private long seenSince;

    private Entry(QueueStatus status, int peer, boolean outgoing) {
      this.status = status;
      this.peer = peer;
      this.outgoing = outgoing;
    }

    /** The number of the call whose turn it is, or 0 if there is none. */
    long turn() {
      long finished = status.finished();
      return status.issued() > finished ? finished + 1 : 0;
    }

    /** Returns whether the current call was already there at the last look. */
    boolean look() {
      long turn = turn();
      if (turn != seenTurn) {
        waits.clear();
        seenTurn = turn;
        seenSince = System.nanoTime();
        return false;
      }
      return turn != 0;
    }

    /** For how long this has been asked in the current call, not counting pauses. */
    long timeAwaiting(int awaited) {
      return waits.computeIfAbsent(awaited, unused -> new PauseAwareTimer()).lap();
    }

    long age() {
      return seenTurn != 0 && turn() == seenTurn ? System.nanoTime() - seenSince : -1;
    }
  }

  private final GroupId group;
  private final List<Entry> all = new ArrayList<>();
  private @Nullable QueueStatus collectives;

  QueueInspector(GroupId group) {
    this.group = group;
  }

  void addCollectives(QueueStatus status) {
    collectives = status;
    all.add(new Entry(status, EVERYONE, false));
  }

  void addMessages(QueueStatus status, int peer, boolean outgoing) {
    all.add(new Entry(status, group.members().get(peer), outgoing));
  }

  List<Entry> all() {
    return all;
  }

  /** Allocates nothing. */
  boolean isBusy() {
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).turn() != 0) {
        return true;
      }
    }
    return false;
  }

  /** A number that grows whenever a call completes. Allocates nothing. */
  long progress() {
    long sum = 0;
    for (int i = 0; i < all.size(); i++) {
      sum += all.get(i).status.completed();
    }
    return sum;
  }

  List<Integer> awaited(QueueStatus status) {
    List<Integer> ranks = new ArrayList<>();
    for (int peer : status.awaitedPeers()) {
      ranks.add(group.members().get(peer));
    }
    return ranks;
  }

  RankStatus.Wait waitOf(QueueStatus status, long ageNanos) {
    return waitOf(status, ageNanos, List.of());
  }

  RankStatus.Wait waitOf(QueueStatus status, long ageNanos, List<Long> freeLanes) {
    long sequence = status.begun();
    List<Integer> awaited = awaited(status);
    String where = " in group " + group.name();
    CallSignature signature = status.signature(sequence);
    if (status.isPointToPoint()) {
      Entry queue = all.stream().filter(each -> each.status.equals(status)).findAny().orElseThrow();
      String call = (queue.outgoing ? "a send to rank " : "a receive from rank ") + queue.peer;
      String label = signature == null ? "" : signature.describeLabel();
      return new RankStatus.Wait(group.id(), 0, call + label + where, ageNanos, awaited, freeLanes);
    }
    String call = signature == null ? "" : signature.describe() + ", ";
    return new RankStatus.Wait(
        group.id(),
        sequence,
        call + "collective " + sequence + where,
        ageNanos,
        awaited,
        freeLanes);
  }

  RankStatus status(
      int asker, long sequence, List<RankStatus.Wait> waits, long paused, @Nullable Failure cause) {
    if (collectives == null) {
      return new RankStatus(0, null, waits, List.of(), paused, cause);
    }
    List<LinkProgress> flows = new ArrayList<>();
    for (LinkProgress flow : collectives.flows()) {
      int peer = group.members().get(flow.peer());
      flows.add(new LinkProgress(peer, flow.posted(), flow.received(), flow.receiving()));
    }
    return new RankStatus(
        collectives.completed(),
        collectives.signature(sequence),
        waits,
        flows,
        messages(),
        sentLabels().getOrDefault(asker, List.of()),
        paused,
        cause);
  }

  private List<LinkProgress> messages() {
    Map<Integer, LinkProgress> byPeer = new HashMap<>();
    for (Entry queue : all) {
      if (queue.peer != EVERYONE) {
        LinkProgress other =
            byPeer.getOrDefault(queue.peer, new LinkProgress(queue.peer, 0, 0, false));
        long finished = queue.status.finished();
        // The receiving half of a sendRecv has not begun here, and may well have its data.
        boolean running = queue.status.begun() > finished;
        byPeer.put(
            queue.peer,
            queue.outgoing
                ? new LinkProgress(queue.peer, finished, other.received(), other.receiving())
                : new LinkProgress(queue.peer, other.posted(), finished, running));
      }
    }
    return List.copyOf(byPeer.values());
  }

  /** The labels of the latest messages to each world rank. Messages carry only their digests. */
  private Map<Integer, List<CallLabel>> sentLabels() {
    Map<Integer, List<CallLabel>> byPeer = new HashMap<>();
    for (Entry queue : all) {
      if (queue.outgoing) {
        byPeer.put(queue.peer, queue.status.recentLabels());
      }
    }
    return byPeer;
  }

  /** The own timeout of the last call that sent to each world rank, or to {@link #EVERYONE}. */
  Map<Integer, Long> sendingTimeouts() {
    Map<Integer, Long> byPeer = new HashMap<>();
    for (Entry queue : all) {
      if (queue.outgoing || queue.peer == EVERYONE) {
        byPeer.put(queue.peer, queue.status.ownTimeoutNanos());
      }
    }
    return byPeer;
  }

  /** How far this rank has got, as each world rank needs to know it. */
  Farewell farewell(Departure.Manner manner, @Nullable Failure cause) {
    long completed = collectives == null ? 0 : collectives.completed();
    Map<Integer, Long> sent = new HashMap<>();
    Map<Integer, Long> received = new HashMap<>();
    for (Entry queue : all) {
      (queue.outgoing ? sent : received).put(queue.peer, queue.status.finished());
    }
    return new Farewell(manner, completed, sent, received, sentLabels(), cause);
  }
}
