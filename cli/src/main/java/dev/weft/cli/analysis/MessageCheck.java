package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.recorder.dump.RecordedArguments;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Pairs a group's sends with its receives. Weft numbers the messages between two ranks. PyTorch
 * does not, so they are counted where both dumps hold every call. Otherwise only the unfinished
 * ones can be lined up, and the pairs are not exact.
 */
final class MessageCheck {
  /** A send and its receive, which are known to belong together. */
  record Pair(RankCall send, RankCall receive) {}

  /** One end of the messages from one rank to another; both are ranks of the group. */
  private record End(int from, int to, boolean sends) {
    End opposite() {
      return new End(from, to, !sends);
    }

    int own() {
      return sends ? from : to;
    }

    int peer() {
      return sends ? to : from;
    }
  }

  private final JobCalls job;
  private final GroupCalls group;
  private final Observations seen;
  private final Map<End, Map<Long, RankCall>> ends = new LinkedHashMap<>();
  private final List<Pair> pairs = new ArrayList<>();

  /** The stalls whose peer is only presumed to be absent, by rank and batch. */
  private final Map<List<Long>, List<Stall>> presumed = new HashMap<>();

  MessageCheck(JobCalls job, GroupCalls group, Observations seen) {
    this.job = job;
    this.group = group;
    this.seen = seen;
  }

  /** Returns the exact pairs. */
  List<Pair> run() {
    for (RankCall part : group.messages) {
      RecordedArguments signature = part.call().signature();
      if (signature.destination() >= 0) {
        add(new End(signature.self(), signature.destination(), true), part);
      }
      if (signature.source() >= 0) {
        add(new End(signature.source(), signature.self(), false), part);
      }
    }
    ends.forEach(this::check);
    presumed.values().forEach(this::sparePeersThatKeptUp);
    return pairs;
  }

  private void add(End end, RankCall part) {
    long index = end.sends() ? part.call().sendIndex() : part.call().receiveIndex();
    if (part.state().isUnfinished() && isOverAtPeer(end, part)) {
      Stall stall = new Stall(List.of(part));
      stall.isExact = false;
      stall.isFinishedElsewhere = true;
      seen.stalls.add(stall);
    } else if (index > 0 || part.state().isUnfinished() || isExact(end, part)) {
      Map<Long, RankCall> parts = ends.computeIfAbsent(end, _ -> new LinkedHashMap<>());
      parts.put(index > 0 ? index : parts.size() + 1, part);
    }
  }

  /** Such a message must not be lined up with a later one that the peer still waits in. */
  private boolean isOverAtPeer(End end, RankCall part) {
    RankLog peer = job.logs.get(group.worldRank(end.peer()));
    return peer != null
        && !isExact(end, part)
        && !ends.containsKey(end)
        && !part.log().isPassed(part.call())
        && ParallelRanks.showThatPeerWentOn(job, part, peer);
  }

  private boolean isExact(End end, RankCall part) {
    if (part.dump().origin() != null) {
      return true;
    }
    RankLog peer = part.log().isComplete ? job.logs.get(group.worldRank(end.peer())) : null;
    return peer != null && peer.isComplete;
  }

  private void check(End end, Map<Long, RankCall> parts) {
    Map<Long, RankCall> opposite = ends.getOrDefault(end.opposite(), Map.of());
    boolean agrees = true;
    boolean hasLooseEnd = false;
    for (Map.Entry<Long, RankCall> message : parts.entrySet()) {
      RankCall part = message.getValue();
      RankCall match = opposite.get(message.getKey());
      if (match != null) {
        if (end.sends()) {
          agrees = checkPair(part, match, isExact(end, part), agrees);
        }
      } else if (part.state().isUnfinished()) {
        addUnmatched(end, message.getKey(), part);
      } else if (!hasLooseEnd && part.state() == CallState.COMPLETED) {
        hasLooseEnd = checkLooseEnd(end, message.getKey(), part);
      }
    }
  }

  /** Returns whether the two ranks have agreed so far. */
  private boolean checkPair(RankCall send, RankCall receive, boolean isExact, boolean agreed) {
    if (isExact) {
      pairs.add(new Pair(send, receive));
    }
    boolean isComparable = isExact || (isOnlyCall(send) && isOnlyCall(receive));
    TraceFinding mismatch = agreed && isComparable ? Mismatches.find(send, receive) : null;
    if (mismatch != null) {
      seen.mismatches.add(mismatch);
    }
    if (send.state().isUnfinished() || receive.state().isUnfinished()) {
      Stall stall = new Stall(List.of(send, receive));
      stall.isExact = isExact;
      seen.stalls.add(stall);
    }
    return agreed && mismatch == null;
  }

  /** Two ranks that each wait in one message and nothing else can only mean the same one. */
  private static boolean isOnlyCall(RankCall part) {
    return part.log().unfinished.size() == 1 && part.isRunning();
  }

  private void addUnmatched(End end, long index, RankCall part) {
    Stall stall = new Stall(List.of(part));
    seen.stalls.add(stall);
    stall.isExact = isExact(end, part);
    int rank = group.worldRank(end.peer());
    RankLog peer = job.logs.get(rank);
    if (rank < 0) {
      stall.isExact = false;
    } else if (peer == null || (part.outdates(peer.dump) && part.isOverdue())) {
      stall.silent.add(rank);
    } else if (part.outdates(peer.dump)) {
      stall.hasOutdatedDumps = true;
    } else if (hasMade(rank, end, index)) {
      stall.isFinishedElsewhere = true;
    } else if (stall.isExact) {
      stall.absent.add(rank);
    } else if (index == 1 && ParallelRanks.showThatPeerFinished(job, part, peer)) {
      stall.isFinishedElsewhere = true;
    } else {
      stall.absent.add(rank);
      List<Long> batch = List.of((long) part.rank(), part.call().recordId());
      presumed.computeIfAbsent(batch, _ -> new ArrayList<>()).add(stall);
    }
  }

  /** A batch ends as a whole, so some of its peers may have finished their messages with it. */
  private void sparePeersThatKeptUp(List<Stall> batch) {
    List<Stall> keptUp = batch.stream().filter(this::hasPeerKeptUp).toList();
    if (keptUp.size() < batch.size()) {
      for (Stall stall : keptUp) {
        stall.behind.addAll(stall.absent);
        stall.absent.clear();
      }
    }
  }

  private boolean hasPeerKeptUp(Stall stall) {
    RankLog peer = job.logs.get(stall.absent.getFirst());
    return peer != null && group.p2pCount(peer) >= stall.sequence();
  }

  /** Weft's dumps count the messages beyond the ring. */
  private boolean hasMade(int peer, End end, long index) {
    GroupState state = group.states.get(peer);
    return state != null
        && (end.sends() ? state.received() : state.sent()).getOrDefault(end.own(), 0L) >= index;
  }

  /** A send can complete without its receive. Returns whether later ones need no check. */
  private boolean checkLooseEnd(End end, long index, RankCall part) {
    int rank = group.worldRank(end.peer());
    RankLog peer = job.logs.get(rank);
    if (hasMade(rank, end, index)) {
      return false;
    }
    if (peer != null
        && group.states.containsKey(rank)
        && part.longBefore(peer.dump)
        && !job.activity.isStillReceiving(peer, part)) {
      seen.looseEnds.add(Absences.neverCalled(List.of(part), List.of(rank), false));
    }
    return true;
  }
}
