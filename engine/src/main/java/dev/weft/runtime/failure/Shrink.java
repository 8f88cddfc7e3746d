package dev.weft.runtime.failure;

import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.bootstrap.Job;
import dev.weft.bootstrap.Presence;
import dev.weft.bootstrap.Words;
import dev.weft.os.ShortageException;
import dev.weft.runtime.failure.Voter.Mind;
import dev.weft.runtime.failure.Voter.Stance;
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
 * until everyone has come or been given up on, and puts the list to a {@link Ballot}. Timing
 * decides only who leads and who is on the list, never whether there is a single list.
 */
final class Shrink {
  private static final long SHORTEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(5);
  private static final long LONGEST_ROLL_PAUSE = TimeUnit.MILLISECONDS.toNanos(100);
  private static final long TAKE_OVER_NANOS = TimeUnit.MILLISECONDS.toNanos(400);
  private static final long TAKE_OVER_PER_RANK = TimeUnit.MILLISECONDS.toNanos(2);

  private final Supervisor supervisor;
  private final Watch watch;
  private final Job job;
  private final Ledger ledger;
  private final List<Integer> members;
  private final List<Integer> seniors;
  private final Stopwatch time = new Stopwatch();

  /** How long a member that nobody has blamed may take to come. */
  private final long limit;

  private long nextRoll;
  private long nextBallot;
  private long leadingSince = -1;
  private long shortSince = -1;

  Shrink(Supervisor supervisor, Watch watch) {
    this.supervisor = supervisor;
    this.watch = watch;
    job = supervisor.job;
    ledger = watch.ledger;
    members = watch.group.members();
    seniors = members.stream().filter(member -> member < job.rank()).toList();
    limit = Math.max(job.joinTimeout().toNanos(), 3 * supervisor.patience);
  }

  List<Integer> agree() {
    synchronized (supervisor) {
      supervisor.keep(ledger).voter().mind = Mind.STAYING;
      supervisor.announcer.tellMembers(ledger, Notice.SHRINKING.about(ledger.id));
    }
    try (Survey<Stance> roll =
        new Survey<>(
            supervisor,
            Notice.ASK_STANCE,
            ledger.id,
            out -> {},
            in -> Stance.decode(in, job.size()))) {
      while (true) {
        List<Integer> survivors = decision();
        if (survivors != null) {
          if (!survivors.contains(job.rank())) {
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
    synchronized (supervisor) {
      return ledger.voter().decision;
    }
  }

  private void checkStillWanted() {
    if (Thread.currentThread().isInterrupted() || watch.isCalledOff()) {
      throw new GroupAbortedException(
          job.name(job.rank()) + " was interrupted, aborted or closed during shrink()",
          List.of(job.rank()));
    }
    synchronized (supervisor) {
      if (supervisor.exits.isExiting(job.rank())) {
        throw new GroupAbortedException(
            job.name(job.rank()) + " is exiting, so it can be in no new group",
            List.of(job.rank()));
      }
    }
    for (int member : members) {
      ShortageException shortage = job.shortageTowards(member);
      if (shortage != null && time.elapsed() > supervisor.patience) {
        throw shortage;
      }
    }
    // A leader that came at the last moment may itself wait the whole limit.
    if (time.elapsed() / 2 > limit + (4 * supervisor.patience)) {
      throw new WeftTimeoutException(
          "the survivors of group " + watch.group.name() + " could not agree; restart the job",
          members.stream().filter(member -> job.presence(member) != Presence.PRESENT).toList());
    }
  }

  private boolean leads() {
    long delay = TAKE_OVER_NANOS + (seniors.size() * TAKE_OVER_PER_RANK);
    synchronized (supervisor) {
      Voter voter = ledger.voter();
      if (voter.leader >= 0 && !job.presence(voter.leader).isLost()) {
        return System.nanoTime() - voter.leaderHeard > delay;
      }
    }
    return time.elapsed() > delay
        || seniors.stream().allMatch(rank -> job.presence(rank) != Presence.PRESENT);
  }

  private void lead(Survey<Stance> roll) {
    long now = time.elapsed();
    leadingSince = leadingSince < 0 ? now : leadingSince;
    if (now >= nextRoll) {
      members.stream()
          .filter(member -> job.presence(member) == Presence.PRESENT)
          .forEach(roll::ask);
      nextRoll = now + Math.clamp(now / 4, SHORTEST_ROLL_PAUSE, LONGEST_ROLL_PAUSE);
    }
    Map<Integer, Stance> stances = roll.answers();
    Set<Integer> out = provenOut(stances);
    List<Integer> staying = new ArrayList<>();
    Map<Integer, List<Integer>> unheard = new HashMap<>();
    for (int member : members) {
      Stance stance = stances.get(member);
      if (job.presence(member) == Presence.PRESENT) {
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
      if (now - shortSince > 2 * supervisor.patience && decision() == null) {
        throw minority(proposal, out);
      }
    } else if (now >= nextBallot) {
      shortSince = -1;
      new Ballot(supervisor, ledger, members, () -> decision() != null).hold(proposal);
      nextBallot =
          now + ThreadLocalRandom.current().nextLong(Math.max(now / 4, SHORTEST_ROLL_PAUSE));
    }
  }

  /** The members that have given up, and those whose end this rank or a witness has seen. */
  private Set<Integer> provenOut(Map<Integer, Stance> stances) {
    Set<Integer> out = new HashSet<>();
    synchronized (supervisor) {
      members.stream().filter(supervisor.exits::isProven).forEach(out::add);
    }
    stances.forEach(
        (member, stance) -> {
          if (job.presence(member) == Presence.PRESENT) {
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
    Failure failure = watch.failure();
    boolean blamed =
        failure != null && failure.blamesUnresponsive() && failure.culprits().contains(member);
    return time.elapsed() - leadingSince < supervisor.patience
        || (!blamed && time.elapsed() < limit);
  }

  private WeftException evicted(List<Integer> survivors) {
    return new WeftException(
        job.name(job.rank())
            + " was evicted from group "
            + watch.group.name()
            + ", which goes on with "
            + Words.ranks(survivors)
            + "; close the group and end this rank",
        List.of(job.rank()));
  }

  private WeftException minority(List<Integer> side, Set<Integer> out) {
    List<Integer> unproven =
        members.stream().filter(member -> !side.contains(member) && !out.contains(member)).toList();
    return new PeerLostException(
        "group "
            + watch.group.name()
            + " cannot shrink to "
            + Words.ranks(side)
            + ": that is no majority of its "
            + members.size()
            + " ranks, and "
            + Phrases.names(unproven, job::name)
            + " may be alive and going on elsewhere; close the group and end this rank",
        unproven);
  }
}
