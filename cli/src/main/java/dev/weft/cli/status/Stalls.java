package dev.weft.cli.status;

import dev.weft.internal.status.Activity.OpenGroup;
import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.status.RankSnapshot;
import dev.weft.internal.status.Survey;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Finds the calls that stand still, and the ranks that they stand still for. A call stands still if
 * a thread waits for it and none of its data has moved between two surveys.
 */
final class Stalls {
  /** A call that stands still, and the ranks that it needs. */
  record Stall(int rank, RunningCall call, List<Integer> needs) {}

  private record Round(String group, long sequence) {}

  private final Survey now;
  private final Set<Integer> left;
  private final Map<Round, List<Integer>> absentees = new HashMap<>();
  private final Map<Integer, List<Stall>> byRank = new TreeMap<>();
  private final Set<Integer> late = new TreeSet<>();
  private final Set<Integer> busy = new TreeSet<>();

  /** The ranks that have left in good order are missed only by calls that wait on their links. */
  Stalls(Survey before, Survey now, Set<Integer> left) {
    this.now = now;
    this.left = left;
    for (int rank = 0; rank < now.ranks().size(); rank++) {
      for (RunningCall call : calls(now, rank)) {
        // A younger call may have begun after a peer answered, which would seem to be behind.
        if (call.awaited()
            && call.ageNanos() >= now.spanNanos()
            && calls(before, rank).stream().anyMatch(earlier -> isUnchanged(earlier, call))) {
          add(rank, call);
        }
      }
    }
    byRank.values().forEach(stalls -> stalls.forEach(this::findCauses));
  }

  /** A rank's calls that stand still, the oldest first. */
  List<Stall> of(int rank) {
    return byRank.getOrDefault(rank, List.of());
  }

  /** The ranks that answer, keep a call waiting, and are held up by no call themselves. */
  Set<Integer> late() {
    return late;
  }

  /** The ranks that keep a call waiting while they are in other calls, which are new or move. */
  Set<Integer> busy() {
    return busy;
  }

  /** The ranks that wait only for ranks which, in the end, wait for each other. */
  Set<Integer> deadlocked() {
    Set<Integer> stuck = new TreeSet<>(byRank.keySet());
    boolean shrunk = true;
    while (shrunk) {
      shrunk = stuck.removeIf(rank -> of(rank).stream().noneMatch(s -> needsOnly(s, stuck)));
    }
    return stuck;
  }

  private boolean needsOnly(Stall stall, Set<Integer> stuck) {
    return stall.needs.stream().allMatch(peer -> stuck.contains(peer) && isHeldUp(peer, stall));
  }

  private void add(int rank, RunningCall call) {
    List<Integer> absent =
        call.collective()
            ? absentees.computeIfAbsent(
                new Round(call.group(), call.sequence()), round -> absentFrom(round, rank))
            : List.of();
    List<Integer> needs = absent.isEmpty() ? call.peers() : absent;
    if (!needs.isEmpty()) {
      List<Stall> stalls = byRank.computeIfAbsent(rank, _ -> new ArrayList<>());
      stalls.add(new Stall(rank, call, needs));
      stalls.sort(Comparator.comparingLong(stall -> -stall.call.ageNanos()));
    }
  }

  /** A rank's links lead only to its neighbours in the algorithm, so the group's members count. */
  private List<Integer> absentFrom(Round round, int witness) {
    OpenGroup group = group(witness, round.group);
    return group == null
        ? List.of()
        : group.members().stream().filter(member -> isAbsent(member, round)).boxed().toList();
  }

  private boolean isAbsent(int member, Round round) {
    if (now.snapshot(member) == null) {
      return !left.contains(member);
    }
    OpenGroup group = group(member, round.group);
    return group != null && group.begun() < round.sequence;
  }

  private void findCauses(Stall stall) {
    for (int peer : stall.needs) {
      if (now.snapshot(peer) == null || late.contains(peer) || isHeldUp(peer, stall)) {
        continue;
      }
      List<RunningCall> calls = calls(now, peer);
      if (calls.stream().noneMatch(call -> isCounterpart(call, stall))) {
        boolean inCall = calls.stream().anyMatch(call -> call.awaited() && holdsUp(call, stall));
        (inCall ? busy : late).add(peer);
      }
    }
  }

  private boolean isHeldUp(int peer, Stall stall) {
    for (Stall own : of(peer)) {
      if (isCounterpart(own.call, stall) || holdsUp(own.call, stall)) {
        return true;
      }
    }
    return false;
  }

  private static boolean holdsUp(RunningCall call, Stall stall) {
    return !call.freeLanes().contains(stall.call.lane());
  }

  /** Whether a peer's call is the one that is needed, or is ahead of that in its queue. */
  private static boolean isCounterpart(RunningCall call, Stall stall) {
    return call.lane() == stall.call.lane()
        && (call.collective() || (call.awaited() && call.peers().contains(stall.rank)));
  }

  private static boolean isUnchanged(RunningCall earlier, RunningCall call) {
    return earlier.lane() == call.lane()
        && earlier.sequence() == call.sequence()
        && earlier.messages() == call.messages()
        && earlier.text().equals(call.text());
  }

  private @Nullable OpenGroup group(int rank, String name) {
    RankSnapshot snapshot = now.snapshot(rank);
    return snapshot == null
        ? null
        : snapshot.activity().groups().stream()
            .filter(g -> g.name().equals(name))
            .findAny()
            .orElse(null);
  }

  private static List<RunningCall> calls(Survey survey, int rank) {
    RankSnapshot snapshot = survey.snapshot(rank);
    return snapshot == null ? List.of() : snapshot.activity().calls();
  }
}
