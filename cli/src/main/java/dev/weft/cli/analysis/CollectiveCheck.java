package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Lines up the collectives of one group, and finds those that went wrong or have not ended. */
final class CollectiveCheck {
  private final JobCalls job;
  private final GroupCalls group;
  private final Observations seen;

  CollectiveCheck(JobCalls job, GroupCalls group, Observations seen) {
    this.job = job;
    this.group = group;
    this.seen = seen;
  }

  void run() {
    if (!group.logs.values().stream().allMatch(log -> log.numbersCollectivesAlike(group.name))) {
      lineUpFirstUnfinished();
      return;
    }
    long slowest =
        group.logs.values().stream().mapToLong(this::leastPosition).min().orElse(Long.MAX_VALUE);
    boolean agrees = true;
    boolean hasLooseEnd = false;
    for (Round round : group.rounds.values()) {
      TraceFinding mismatch = agrees ? Mismatches.find(group, round) : null;
      if (mismatch != null) {
        seen.mismatches.add(mismatch);
        agrees = false;
        // A mismatch ends a group on the host at once, wherever its other members are.
        if (!group.isOnDevice()) {
          return;
        }
      }
      boolean mayLackRanks = round.sequence > slowest && round.size() < group.logs.size();
      if (round.hasUnfinished() || (mayLackRanks && !round.isCompleted())) {
        addStall(round);
      } else if (mayLackRanks && !hasLooseEnd) {
        hasLooseEnd = addLooseEnd(round);
      }
    }
  }

  private long leastPosition(RankLog log) {
    long position = group.position(log);
    long enqueued = log.status.enqueued(group.name);
    return position >= 0 ? position : enqueued >= 0 ? enqueued : Long.MAX_VALUE;
  }

  private void addStall(Round round) {
    List<RankCall> parts = round.parts();
    List<RankCall> late = latecomers(parts);
    Set<Integer> lateRanks = new TreeSet<>(TracePhrases.ranksOf(late));
    parts.removeIf(part -> lateRanks.contains(part.rank()));
    if (RankCall.notCompleted(parts).isEmpty()) {
      return;
    }
    Stall stall = new Stall(parts);
    stall.absent.addAll(lateRanks);
    stall.hasLatecomers = !late.isEmpty();
    if (round.size() < group.logs.size()) {
      addMembersWithoutEntry(stall, round);
    }
    if (!round.hasUnfinished()) {
      // gloo retires a call that timed out like any other, so only an absence shows the fault.
      if (!stall.absent.isEmpty()) {
        seen.stalls.add(stall);
      }
      return;
    }
    stall.silent.addAll(group.membersWithoutDump());
    if (!group.isMembershipKnown() && !stall.lacksRanks()) {
      addUnlistedMembers(stall);
    }
    stall.isFinishedElsewhere |= parts.stream().anyMatch(p -> p.state() == CallState.RETIRED);
    seen.stalls.add(stall);
  }

  private void addMembersWithoutEntry(Stall stall, Round round) {
    List<Integer> unknown = new ArrayList<>();
    boolean isOverdue = stall.waiting.stream().anyMatch(RankCall::isOverdue);
    for (RankLog log : group.logs.values()) {
      if (round.has(log.rank())) {
        continue;
      }
      switch (group.progressWithoutEntry(log.rank(), round.sequence)) {
        case FINISHED -> stall.isFinishedElsewhere = true;
        case QUEUED -> {
          stall.behind.add(log.rank());
          stall.isExact = false;
        }
        case NOT_MADE -> {
          if (stall.waiting.stream().anyMatch(part -> !part.outdates(log.dump))) {
            stall.absent.add(log.rank());
          } else if (isOverdue) {
            stall.silent.add(log.rank());
          } else {
            stall.hasOutdatedDumps = true;
          }
        }
        default -> unknown.add(log.rank());
      }
    }
    if (!unknown.isEmpty() && !stall.isFinishedElsewhere && allUnfinished(stall.parts)) {
      presumeAbsent(stall, unknown);
    }
  }

  /** If few ranks wait, it is as likely that their devices failed and all others have finished. */
  private void presumeAbsent(Stall stall, List<Integer> ranks) {
    stall.isExact = !group.isOnDevice();
    boolean isDoubtful = group.isOnDevice() && ranks.size() > stall.waiting.size();
    (isDoubtful ? stall.behind : stall.absent).addAll(ranks);
  }

  /**
   * The group may have members that no dump lists: ranks without a dump, or ranks that wait for
   * nothing and whose status has a nameless group that stopped just before this call.
   */
  private void addUnlistedMembers(Stall stall) {
    stall.silent.addAll(job.withoutDump);
    if (stall.silent.isEmpty() && !stall.isFinishedElsewhere) {
      for (RankLog log : job.idle) {
        if (!log.isComplete
            && !group.logs.containsKey(log.rank())
            && log.status.hasUnnamedGroupAt(stall.sequence() - 1)) {
          stall.absent.add(log.rank());
        }
      }
    }
  }

  /** Where numbers differ between members, only the first unfinished calls can be compared. */
  private void lineUpFirstUnfinished() {
    Map<Integer, RankCall> firsts = new LinkedHashMap<>();
    for (Round round : group.rounds.values()) {
      if (round.hasUnfinished()) {
        RankCall.notCompleted(round.parts()).forEach(part -> firsts.putIfAbsent(part.rank(), part));
      }
    }
    if (!firsts.isEmpty()) {
      Stall stall = new Stall(List.copyOf(firsts.values()));
      presumeAbsent(
          stall, group.logs.keySet().stream().filter(rank -> !firsts.containsKey(rank)).toList());
      stall.silent.addAll(group.membersWithoutDump());
      seen.stalls.add(stall);
    }
  }

  /** A call such as a broadcast can complete on every rank that made it. */
  private boolean addLooseEnd(Round round) {
    RecordedCall call = round.call(0);
    RankCall first = new RankCall(group.logOf(round.rank(0)), group, call);
    List<Integer> absent = new ArrayList<>();
    for (RankLog log : group.logs.values()) {
      if (first.longBefore(log.dump)
          && group.progressWithoutEntry(log.rank(), round.sequence) == CallProgress.NOT_MADE
          && !job.activity.isAdvancing(log)) {
        absent.add(log.rank());
      }
    }
    if (!absent.isEmpty()) {
      seen.looseEnds.add(Absences.neverCalled(round.parts(), absent, false));
    }
    // Only Weft's dumps tell when they were written.
    return !absent.isEmpty() || first.dump().origin() == null;
  }

  private static boolean allUnfinished(List<RankCall> parts) {
    return parts.stream().allMatch(part -> part.state().isUnfinished());
  }

  /** The ranks that made the call only after another had waited out its timeout. */
  private static List<RankCall> latecomers(List<RankCall> parts) {
    long timedOutAt = Long.MAX_VALUE;
    for (RankCall part : parts) {
      if (part.gaveUpAt() != 0 && !part.gaveUpEarly()) {
        timedOutAt = Math.min(timedOutAt, part.gaveUpAt());
      }
    }
    long limit = timedOutAt;
    List<RankCall> waiting = RankCall.notCompleted(parts);
    List<RankCall> late = waiting.stream().filter(p -> p.call().createdAt() > limit).toList();
    return late.size() < waiting.size() ? late : List.of();
  }
}
