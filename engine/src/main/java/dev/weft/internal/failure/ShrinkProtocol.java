package dev.weft.internal.failure;

import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.PeerState;
import dev.weft.internal.failure.PaxosAcceptor.Mind;
import dev.weft.internal.failure.PaxosAcceptor.Stance;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One rank's call of shrink(). The lowest world rank that is in the call leads: it calls the roll
 * until everyone has come or been given up on, and puts the list to a {@link PaxosProposer}. Timing
 * decides only who leads and who is on the list, never whether there is a single list.
 */
final class ShrinkProtocol {
  private static final long SHORTEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long LONGEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long TAKE_OVER_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
  private static final long TAKE_OVER_PER_RANK = TimeUnit.MILLISECONDS.toNanos(2);

  private final FailureCoordinator coordinator;
  private final GroupHealth health;
  private final ControlPlane control;
  private final GroupRecord record;
  private final List<Integer> members;
  private final List<Integer> seniors;
  private final PauseAwareTimer time = new PauseAwareTimer();

  /** How long a member that nobody has blamed may take to come. */
  private final long limit;

  private long nextRoll;
  private long nextBallot;
  private long leadingSince = -1;
  private long shortSince = -1;

  ShrinkProtocol(FailureCoordinator coordinator, GroupHealth health) {
    this.coordinator = coordinator;
    this.health = health;
    control = coordinator.control;
    record = health.record;
    members = health.group.members();
    seniors = members.stream().filter(member -> member < control.rank()).toList();
    limit = Math.max(control.joinTimeout().toNanos(), 3 * coordinator.patience);
  }

  List<Integer> agree() {
    synchronized (coordinator) {
      coordinator.keep(record).voter().mind = Mind.STAYING;
      coordinator.notifier.tellMembers(record, MessageType.SHRINKING.about(record.id));
    }
    try (PeerQuery<Stance> roll =
        new PeerQuery<>(
            coordinator,
            MessageType.ASK_STANCE,
            record.id,
            out -> {},
            in -> Stance.decode(in, control.size()))) {
      while (true) {
        List<Integer> survivors = decision();
        if (survivors != null) {
          if (!survivors.contains(control.rank())) {
            throw evicted(survivors);
          }
          return survivors;
        }
        checkStillWanted();
        if (leads()) {
          lead(roll);
        }
        time.nap();
      }
    }
  }

  private @Nullable List<Integer> decision() {
    synchronized (coordinator) {
      return record.voter().decision;
    }
  }

  private void checkStillWanted() {
    if (Thread.currentThread().isInterrupted() || health.isCalledOff()) {
      throw new GroupAbortedException(
          control.name(control.rank()) + " was interrupted, aborted or closed during shrink()",
          List.of(control.rank()));
    }
    synchronized (coordinator) {
      if (coordinator.exits.isExiting(control.rank())) {
        throw new GroupAbortedException(
            control.name(control.rank()) + " is exiting, so it can be in no new group",
            List.of(control.rank()));
      }
    }
    for (int member : members) {
      ShortageException shortage = control.shortageTowards(member);
      if (shortage != null && time.elapsed() > coordinator.patience) {
        throw shortage;
      }
    }
    // A leader that came at the last moment may itself wait the whole limit.
    if (time.elapsed() / 2 > limit + (4 * coordinator.patience)) {
      throw new WeftTimeoutException(
          "the survivors of group " + health.group.name() + " could not agree; restart the job",
          members.stream()
              .filter(member -> control.presence(member) != PeerState.PRESENT)
              .toList());
    }
  }

  private boolean leads() {
    long delay = TAKE_OVER_NANOS + (seniors.size() * TAKE_OVER_PER_RANK);
    synchronized (coordinator) {
      PaxosAcceptor acceptor = record.voter();
      if (acceptor.leader >= 0 && !control.presence(acceptor.leader).isLost()) {
        return System.nanoTime() - acceptor.leaderHeard > delay;
      }
    }
    return time.elapsed() > delay
        || seniors.stream().allMatch(rank -> control.presence(rank) != PeerState.PRESENT);
  }

  private void lead(PeerQuery<Stance> roll) {
    long now = time.elapsed();
    leadingSince = leadingSince < 0 ? now : leadingSince;
    if (now >= nextRoll) {
      members.stream()
          .filter(member -> control.presence(member) == PeerState.PRESENT)
          .forEach(roll::ask);
      nextRoll = now + Math.clamp(now / 4, SHORTEST_ROLL_PAUSE, LONGEST_ROLL_PAUSE);
    }
    Map<Integer, Stance> stances = roll.answers();
    Set<Integer> out = provenOut(stances);
    List<Integer> staying = new ArrayList<>();
    Map<Integer, List<Integer>> unheard = new HashMap<>();
    for (int member : members) {
      Stance stance = stances.get(member);
      if (control.presence(member) == PeerState.PRESENT) {
        if (stance != null && stance.mind() == Mind.STAYING) {
          staying.add(member);
          unheard.put(member, stance.unheard());
        } else if (!out.contains(member) && isExpected(member)) {
          return;
        }
      }
    }
    List<Integer> proposal = Quorum.connected(staying, unheard);
    if (!Quorum.suffices(proposal, members, out::contains)) {
      // News of a death or of an outcome may be on its way.
      shortSince = shortSince < 0 ? now : shortSince;
      if (now - shortSince > 2 * coordinator.patience && decision() == null) {
        throw minority(proposal, out);
      }
    } else if (now >= nextBallot) {
      shortSince = -1;
      new PaxosProposer(coordinator, record, members, () -> decision() != null).hold(proposal);
      nextBallot =
          now + ThreadLocalRandom.current().nextLong(Math.max(now / 4, SHORTEST_ROLL_PAUSE));
    }
  }

  /** The members that have given up, and those whose end this rank or a witness has seen. */
  private Set<Integer> provenOut(Map<Integer, Stance> stances) {
    Set<Integer> out = new HashSet<>();
    synchronized (coordinator) {
      members.stream().filter(coordinator.exits::isProven).forEach(out::add);
    }
    stances.forEach(
        (member, stance) -> {
          if (control.presence(member) == PeerState.PRESENT) {
            out.addAll(stance.gone());
            if (stance.mind() == Mind.OUT) {
              out.add(member);
            }
          }
        });
    return out;
  }

  /** A rank that has already let the group down gets only a moment to come. */
  private boolean isExpected(int member) {
    Failure failure = health.failure();
    boolean blamed =
        failure != null && failure.blamesUnresponsive() && failure.culprits().contains(member);
    return time.elapsed() - leadingSince < coordinator.patience
        || (!blamed && time.elapsed() < limit);
  }

  private WeftException evicted(List<Integer> survivors) {
    return new WeftException(
        control.name(control.rank())
            + " was evicted from group "
            + health.group.name()
            + ", which goes on with "
            + MessageFormats.ranks(survivors)
            + "; close the group and end this rank",
        List.of(control.rank()));
  }

  private WeftException minority(List<Integer> side, Set<Integer> out) {
    List<Integer> unproven =
        members.stream().filter(member -> !side.contains(member) && !out.contains(member)).toList();
    return new PeerLostException(
        "group "
            + health.group.name()
            + " cannot shrink to "
            + MessageFormats.ranks(side)
            + ": that is no majority of its "
            + members.size()
            + " ranks, and "
            + Phrases.names(unproven, control::name)
            + " may be alive and going on elsewhere; close the group and end this rank",
        unproven);
  }
}
