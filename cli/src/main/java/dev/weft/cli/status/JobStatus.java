package dev.weft.cli.status;

import dev.weft.internal.status.Activity;
import dev.weft.internal.status.Activity.OpenGroup;
import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.status.RankSnapshot;
import dev.weft.internal.status.Reach;
import dev.weft.internal.status.Survey;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The state of a job and of each of its ranks, from two surveys. */
final class JobStatus {
  private final Survey before;
  private final Survey now;
  private final Set<Integer> left = new HashSet<>();
  private final Set<Integer> broken = new HashSet<>();
  private final BitSet inGroups = new BitSet();
  private final Map<String, List<Integer>> failures = new LinkedHashMap<>();
  private final Map<List<Integer>, String> verdicts = new HashMap<>();
  private final Stalls stalls;
  private final Set<Integer> deadlocked;
  private final List<RankLine> lines;

  JobStatus(Survey before, Survey now) {
    this.before = before;
    this.now = now;
    for (Survey.Answer answer : now.ranks()) {
      if (answer.snapshot() != null) {
        collect(answer.rank(), answer.snapshot().activity());
      }
    }
    stalls = new Stalls(before, now, left);
    deadlocked = stalls.deadlocked();
    lines = now.ranks().stream().map(this::line).toList();
  }

  String job() {
    return now.job();
  }

  List<RankLine> lines() {
    return lines;
  }

  Set<Integer> late() {
    return stalls.late();
  }

  /** The ranks that others wait for while they make other calls. */
  Set<Integer> busy() {
    return stalls.busy();
  }

  Set<Integer> deadlocked() {
    return deadlocked;
  }

  /** The ranks that report each failure, by its text. */
  Map<String, List<Integer>> failures() {
    return failures;
  }

  /** The ranks that hold the job up: late ones, lost ones, and those that a failure blames. */
  Set<Integer> culprits() {
    Set<Integer> all = new TreeSet<>(late());
    verdicts.keySet().forEach(all::addAll);
    lines.stream().filter(RankLine::isMissed).forEach(line -> all.add(line.rank()));
    return all;
  }

  boolean hasEnded() {
    return now.ranks().stream().allMatch(answer -> answer.reach() == Reach.CLOSED);
  }

  /** A late rank is no fault, since it may only be slow. */
  boolean hasFault() {
    return !failures.isEmpty()
        || !deadlocked.isEmpty()
        || lines.stream().anyMatch(RankLine::isMissed);
  }

  private void collect(int rank, Activity activity) {
    left.addAll(activity.left());
    broken.addAll(activity.broken());
    activity.groups().forEach(group -> inGroups.or(group.members()));
    if (!activity.failure().isEmpty()) {
      // Ranks that reached the same verdict each on their own word it differently.
      String text = verdicts.computeIfAbsent(activity.culprits(), _ -> activity.failure());
      failures.computeIfAbsent(text, _ -> new ArrayList<>()).add(rank);
    }
  }

  private RankLine line(Survey.Answer answer) {
    int rank = answer.rank();
    boolean inGroup = inGroups.get(rank) || (inGroups.isEmpty() && !hasEnded());
    RankSnapshot snapshot = answer.snapshot();
    if (snapshot == null) {
      return new RankLine(answer, silentState(answer), null, -1, List.of(), null, inGroup);
    }
    RankSnapshot earlier = before.snapshot(rank);
    Stalls.Stall stall = stalls.of(rank).isEmpty() ? null : stalls.of(rank).getFirst();
    RankLine.Rates rates =
        earlier == null || earlier.pid() != snapshot.pid()
            ? null
            : RankLine.Rates.between(earlier.totals(), snapshot.totals(), stall != null);
    RunningCall call = stall == null ? oldestAwaited(snapshot.activity()) : stall.call();
    RankState state =
        state(rank, snapshot.activity(), call != null || (rates != null && rates.calls() > 0));
    List<Integer> waitsFor =
        stall != null
            ? stall.needs()
            : call != null ? call.peers() : missedInShrink(snapshot.activity());
    long nanos = call == null ? snapshot.quietNanos() : call.ageNanos();
    return new RankLine(answer, state, call, nanos, waitsFor, rates, inGroup);
  }

  private RankState state(int rank, Activity activity, boolean calling) {
    if (activity.groups().stream().anyMatch(OpenGroup::shrinking)) {
      return RankState.SHRINKING;
    } else if (late().contains(rank)) {
      return RankState.LATE;
    } else if (!stalls.of(rank).isEmpty()) {
      return RankState.WAITING;
    } else if (calling) {
      return RankState.RUNNING;
    }
    return activity.failure().isEmpty() ? RankState.COMPUTING : RankState.FAILED;
  }

  private RankState silentState(Survey.Answer answer) {
    if (left.contains(answer.rank())) {
      return RankState.LEFT;
    }
    return switch (answer.reach()) {
      case MUTE -> RankState.STOPPED;
      case CLOSED -> broken.contains(answer.rank()) ? RankState.DEAD : RankState.ENDED;
      default -> RankState.UNREACHABLE;
    };
  }

  private static @Nullable RunningCall oldestAwaited(Activity activity) {
    return activity.calls().stream()
        .filter(RunningCall::awaited)
        .max(Comparator.comparingLong(RunningCall::ageNanos))
        .orElse(null);
  }

  /**
   * The members that run, and have not called {@code shrink()} on a group that this rank shrinks.
   */
  private List<Integer> missedInShrink(Activity activity) {
    return activity.groups().stream()
        .filter(OpenGroup::shrinking)
        .flatMap(
            group -> group.members().stream().filter(r -> isOutsideShrink(r, group.name())).boxed())
        .toList();
  }

  private boolean isOutsideShrink(int rank, String name) {
    RankSnapshot snapshot = now.snapshot(rank);
    return snapshot != null
        && snapshot.activity().groups().stream()
            .anyMatch(g -> g.name().equals(name) && !g.shrinking());
  }
}
