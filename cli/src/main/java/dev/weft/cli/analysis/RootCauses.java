package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Tells causes from consequences. A rank is named only for what its own dump shows, or for having
 * none. Every stall that leads to such a rank is a consequence. Stalls that lead to none are
 * deadlocks, or calls that do not end although all have come.
 */
final class RootCauses {
  private final JobCalls job;
  private final List<TraceFinding> mismatches;

  /** Those in which a rank is held up come first, then the exact ones, then the earliest. */
  private final List<Stall> stalls;

  private final Map<Integer, List<Stall>> heldIn = new HashMap<>();
  private final Map<Integer, List<Stall>> dependents = new HashMap<>();
  private final List<TraceFinding> causes = new ArrayList<>();

  /** The ranks that have been named, or are cleared by a mismatch. */
  private final Set<Integer> accountedFor = new HashSet<>();

  /** The ranks and stalls that follow from a cause. */
  private final Set<Integer> explainedRanks = new HashSet<>();

  private final Set<Stall> explainedStalls = new HashSet<>();

  RootCauses(JobCalls job, List<TraceFinding> mismatches, List<Stall> all) {
    this.job = job;
    this.mismatches = mismatches;
    Map<Stall, Long> began = new HashMap<>();
    Set<Stall> atFront = new HashSet<>();
    for (Stall stall : all) {
      began.put(stall, RankCall.earliest(stall.parts));
      if (stall.waiting.stream().anyMatch(RankCall::isAtFront)) {
        atFront.add(stall);
      }
    }
    stalls = new ArrayList<>(all);
    stalls.sort(
        Comparator.comparing((Stall stall) -> !atFront.contains(stall))
            .thenComparing(stall -> !stall.isExact)
            .thenComparingLong(stall -> began.getOrDefault(stall, 0L)));
    for (Stall stall : stalls) {
      stall.waiting.forEach(part -> add(heldIn, part.rank(), stall));
      stall.dependsOn().forEach(rank -> add(dependents, rank, stall));
    }
  }

  /** The causes of the stalls that count, and of all that those depend on. */
  List<TraceFinding> find(Predicate<Stall> counts) {
    List<Stall> relevant = withDependencies(stalls.stream().filter(counts).toList());
    addMismatches();
    addDeaths();
    int certain = causes.size();
    List<Stall> credible = addStuckDevices(relevant);
    name(credible, StuckDevices::neverStarted, StuckDevices::describeNeverStarted);
    // A call that lacks only culprits shows them best.
    name(credible, this::absenteesIfAllFree, this::describeAbsence);
    name(credible, this::freeAbsentees, this::describeAbsence);
    name(credible, this::leavers, Absences::leftEarly);
    name(credible, this::silentRanks, Absences::noDump);
    causes.subList(certain, causes.size()).sort(Comparator.comparingLong(TraceFinding::began));
    explain(accountedFor);
    addCausesWithoutFreeRank(credible);
    return causes;
  }

  private List<Stall> withDependencies(List<Stall> start) {
    Set<Stall> reached = new HashSet<>(start);
    Set<Integer> visited = new HashSet<>();
    for (Deque<Stall> next = new ArrayDeque<>(start); !next.isEmpty(); ) {
      for (int rank : next.remove().awaited()) {
        if (visited.add(rank)) {
          heldIn.getOrDefault(rank, List.of()).stream().filter(reached::add).forEach(next::add);
        }
      }
    }
    return stalls.stream().filter(reached::contains).toList();
  }

  private void addMismatches() {
    List<Integer> held = new ArrayList<>();
    Set<Integer> disputing = new HashSet<>();
    for (TraceFinding mismatch :
        mismatches.stream().sorted(Comparator.comparingLong(TraceFinding::began)).toList()) {
      if (disputing.addAll(mismatch.culprits())) {
        causes.add(mismatch);
        accountedFor.addAll(mismatch.isTie() ? List.of() : mismatch.culprits());
      }
      held.addAll(TracePhrases.ranksOf(mismatch.waiting()));
      GroupCalls group = mismatch.parts().getFirst().group();
      if (!group.isOnDevice() && !mismatch.isP2p()) {
        // On the host a mismatch fails the whole group, and can crash an innocent member.
        held.addAll(group.members());
      }
    }
    for (int rank : held) {
      RankLog log = job.logs.get(rank);
      if (log == null || !log.isOnDevice) {
        accountedFor.add(rank);
      }
    }
    explain(held);
  }

  /** Calls fail long before their timeout when a peer dies or leaves. */
  private void addDeaths() {
    List<Stall> cutShort = stalls.stream().filter(Stall::isCutShort).toList();
    name(cutShort, this::silentRanks, Absences::noDump);
    if (causes.isEmpty()) {
      name(cutShort, this::leavers, Absences::leftEarly);
    }
  }

  /** Returns the stalls without those that only a stale record makes up. */
  private List<Stall> addStuckDevices(List<Stall> relevant) {
    Map<Integer, Stall> stuck = StuckDevices.behindTheirPeers(stalls);
    Predicate<Stall> holdsOthers =
        stall -> stall.waiting.stream().anyMatch(part -> !stuck.containsKey(part.rank()));
    // If nobody else waits, the dump was merely written a moment before the others.
    if (relevant.stream().anyMatch(holdsOthers)) {
      Map<Stall, List<Integer>> ranks = new LinkedHashMap<>();
      stuck.forEach((rank, stall) -> add(ranks, stall, rank));
      name(
          ranks.keySet(),
          s -> ranks.getOrDefault(s, List.of()),
          StuckDevices::describeNeverFinished);
    } else {
      explain(stuck.keySet());
    }
    return relevant.stream().filter(stall -> stall.isExact || holdsOthers.test(stall)).toList();
  }

  /** Adds a cause for each stall that has culprits which no earlier one had. */
  private void name(
      Collection<Stall> among,
      Function<Stall, List<Integer>> culprits,
      BiFunction<Stall, List<Integer>, TraceFinding> finding) {
    for (Stall stall : among) {
      List<Integer> fresh = new ArrayList<>(culprits.apply(stall));
      fresh.removeIf(rank -> !accountedFor.add(rank));
      if (!fresh.isEmpty()) {
        fresh.sort(null);
        causes.add(finding.apply(stall, List.copyOf(fresh)));
      }
    }
  }

  private List<Integer> absenteesIfAllFree(Stall stall) {
    List<Integer> free = stall.front().isEmpty() ? List.of() : freeAbsentees(stall);
    return free.size() == stall.absent.size() ? free : List.of();
  }

  private List<Integer> freeAbsentees(Stall stall) {
    if (stall.absent.isEmpty()) {
      return List.of();
    }
    RankLog witness =
        stall.waiting.stream()
            .filter(part -> part.log().isOnDevice && !part.isP2p())
            .filter(part -> part.isRunning() && part.log().isHead(part.call()))
            .map(RankCall::log)
            .findFirst()
            .orElse(null);
    List<Integer> free = new ArrayList<>();
    for (int rank : stall.absent) {
      RankLog log = job.logs.get(rank);
      if (log != null
          && !endsInUnknownState(log)
          && (!heldIn.containsKey(rank)
              || (witness != null && witness.hasPassedTheLikeOf(log, Long.MAX_VALUE)))) {
        free.add(rank);
      }
    }
    return free;
  }

  /** Such a rank may be waiting in a message that could not be paired. */
  private static boolean endsInUnknownState(RankLog log) {
    return !log.calls.isEmpty()
        && log.calls.getLast().state() == CallState.UNKNOWN
        && log.calls.getLast().signature().isP2p();
  }

  private TraceFinding describeAbsence(Stall stall, List<Integer> ranks) {
    return job.leftEarly.containsAll(ranks)
        ? Absences.leftEarly(stall, ranks)
        : Absences.neverCalled(stall.parts, ranks, stall.hasLatecomers);
  }

  private List<Integer> leavers(Stall stall) {
    return stall.silent.stream().filter(job.leftEarly::contains).toList();
  }

  /** Weft notices a death at once. If a call ran into its timeout, only the file may be lost. */
  private List<Integer> silentRanks(Stall stall) {
    return stall.silent.isEmpty() || (!stall.absent.isEmpty() && stall.hasTimedOut())
        ? List.of()
        : stall.silent.stream()
            .filter(rank -> !job.left.contains(rank))
            // A damaged file is too little to blame a rank for what an absent one explains.
            .filter(rank -> stall.absent.isEmpty() || !job.set.damaged().contains(rank))
            .toList();
  }

  /** Takes the surest explanation first, since each accounts for the stalls that lead to it. */
  private void addCausesWithoutFreeRank(List<Stall> relevant) {
    List<Stall> fronts = relevant.stream().filter(stall -> !stall.front().isEmpty()).toList();
    List<Deadlock> deadlocks = Deadlock.find(unexplained(fronts));
    deadlocks.stream().filter(Deadlock::isCertain).forEach(this::addDeadlock);
    for (Stall stall : fronts) {
      if (!stall.lacksRanks() && stall.waiting.stream().allMatch(this::waitsForNobody)) {
        addStuckCall(stall);
      }
    }
    deadlocks.stream().filter(deadlock -> !deadlock.isCertain()).forEach(this::addDeadlock);
    fronts.stream().filter(stall -> !stall.lacksRanks()).forEach(this::addStuckCall);
    if (causes.isEmpty()) {
      unexplained(relevant).stream().limit(1).forEach(this::addStuckCall);
    }
  }

  private List<Stall> unexplained(List<Stall> some) {
    return some.stream().filter(stall -> !explainedStalls.contains(stall)).toList();
  }

  /** Whether nothing unfinished comes before this part, and its batch lacks no rank. */
  private boolean waitsForNobody(RankCall part) {
    return part.log().isFirstUnfinished(part.call())
        && (!part.isP2p()
            || heldIn.getOrDefault(part.rank(), List.of()).stream()
                .noneMatch(
                    other ->
                        other.isP2p()
                            && other.lacksRanks()
                            && other.call().recordId() == part.call().recordId()));
  }

  private void addDeadlock(Deadlock deadlock) {
    if (!explainedRanks.containsAll(deadlock.ranks())) {
      causes.add(deadlock.describe());
      explain(deadlock.ranks());
    }
  }

  private void addStuckCall(Stall stall) {
    if (explainedStalls.contains(stall) || (job.activity.isOrdinary(stall) && !causes.isEmpty())) {
      return;
    }
    String who = TracePhrases.who(stall.waiting);
    String summary;
    if (stall.lacksRanks() || (stall.parts.size() == 1 && !stall.isExact)) {
      summary =
          TracePhrases.sentence(who + " could not finish " + stall.name())
              + " The dumps do not show which rank is at fault.";
    } else {
      summary =
          "All ranks agree on %s, but %s did not finish it. %s"
              .formatted(
                  stall.name(),
                  who,
                  stall.group().isMembershipKnown() || stall.isP2p()
                      ? "Look at the network and the devices."
                      : "The dumps do not list the group's members, so one may never have shown up.");
    }
    causes.add(TraceFinding.at(stall, Verdict.ALL_STUCK, Evidence.NONE, List.of(), summary));
    explainedStalls.add(stall);
    explain(TracePhrases.ranksOf(stall.waiting));
  }

  /** Marks whatever waits for these ranks, however indirectly, as a consequence. */
  private void explain(Collection<Integer> ranks) {
    Deque<Integer> next = new ArrayDeque<>();
    ranks.stream().filter(explainedRanks::add).forEach(next::add);
    while (!next.isEmpty()) {
      for (Stall stall : dependents.getOrDefault(next.remove(), List.of())) {
        if (explainedStalls.add(stall)) {
          for (RankCall part : stall.waiting) {
            if (part.mayHoldUp() && explainedRanks.add(part.rank())) {
              next.add(part.rank());
            }
          }
        }
      }
    }
  }

  private static <K, V> void add(Map<K, List<V>> lists, K key, V value) {
    lists.computeIfAbsent(key, _ -> new ArrayList<>()).add(value);
  }
}
