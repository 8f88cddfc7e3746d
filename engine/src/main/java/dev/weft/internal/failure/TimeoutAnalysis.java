package dev.weft.internal.failure;

import dev.weft.internal.algorithm.LinkProgress;
import dev.weft.internal.blame.MajorityVote;
import dev.weft.internal.blame.WaitGraph;
import dev.weft.internal.failure.Failure.Kind;
import dev.weft.internal.failure.RankStatus.Wait;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.TimeUnit;
import java.util.function.BiPredicate;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Explains a timeout by following who waits for whom, across groups, to those who hold it up. */
final class TimeoutAnalysis {
  /** How the verdict on lost data ends. */
  static final String CHECK_LINK = ", although both are alive. Check the link between them";

  /** Ages come from the failure detector, which sees a call up to this much after it began. */
  private static final long AGE_ERROR = TimeUnit.MILLISECONDS.toNanos(300);

  private final int me;
  private final List<Integer> members;
  private final Wait mine;
  private final Map<Integer, RankStatus> answers;
  private final IntFunction<String> name;
  private final long timeoutNanos;
  private final String timeoutSetting;

  /** Every rank that the call depends on, with the waits that it is held up in. */
  private final Map<Integer, List<Wait>> reached = new TreeMap<>();

  /** For a rank that was reached through another's wait in some other call, that other rank. */
  private final Map<Integer, String> routes = new HashMap<>();

  TimeoutAnalysis(
      int me,
      List<Integer> members,
      Wait mine,
      Map<Integer, RankStatus> answers,
      IntFunction<String> name,
      long timeoutNanos,
      String timeoutSetting) {
    this.me = me;
    this.members = members;
    this.mine = mine;
    this.answers = answers;
    this.name = name;
    this.timeoutNanos = timeoutNanos;
    this.timeoutSetting = timeoutSetting;
    Map<Integer, List<Wait>> nearestFirst =
        new WaitGraph<>(Wait::peers, this::holdUps)
            .follow(mine, isCollective() ? members : List.of(me));
    reached.putAll(nearestFirst);
    nearestFirst.forEach(this::noteRoutes);
  }

  private void noteRoutes(int rank, List<Wait> waits) {
    for (Wait wait : waits) {
      if (rank != me && !isMine(wait)) {
        wait.peers()
            .forEach(
                peer ->
                    routes.putIfAbsent(peer, "rank " + rank + " waits for it in " + wait.call()));
      }
    }
  }

  /** A call that has only just begun elsewhere is work, not a reason for being late here. */
  private List<Wait> holdUps(int rank, Wait missedIn) {
    RankStatus status = answers.get(rank);
    if (rank == me) {
      return List.of(mine);
    }
    if (status == null || isDone(rank)) {
      return List.of();
    }
    List<Wait> same = status.waits().stream().filter(this::isMine).toList();
    if (!same.isEmpty()) {
      return same;
    }

    return status.waits().stream()
        .filter(
            w -> w.ageNanos() >= 0 && (!w.freeLanes().contains(missedIn.lane()) || isOtherHalf(w)))
        .toList();
  }

  /** The ranks whose answers are still needed. */
  List<Integer> unheard() {
    return reached.keySet().stream().filter(rank -> !answers.containsKey(rank)).toList();
  }

  /** The ranks that seem to hold the call up only because their own calls are too new to judge. */
  List<Integer> justCalled() {
    return matching(
        (rank, status) ->
            reached.getOrDefault(rank, List.of()).isEmpty()
                && !isDone(rank)
                && !status.waits().isEmpty());
  }

  Failure verdict(IntPredicate isGone) {
    SignatureVote vote = new SignatureVote(members, answers, mine.sequence());
    if (isCollective() && vote.differs()) {
      return vote.verdict();
    }
    Failure found = deadEnds(isGone);
    Failure late = latecomers();
    found = found != null ? found : stuckLinks(late == null ? List.of() : late.culprits());
    found = found != null ? found : late;
    return found != null ? found : deadlock();
  }

  /** Ranks that are needed, and wait for nobody. */
  private @Nullable Failure deadEnds(IntPredicate isGone) {
    Map<String, List<Integer>> bySymptom = new LinkedHashMap<>();
    Failure cause = null;
    for (Map.Entry<Integer, List<Wait>> entry : reached.entrySet()) {
      int rank = entry.getKey();
      RankStatus status = answers.get(rank);
      // A member that completed the call and left owes nothing, unless someone waits for it.
      boolean left = status == null && isGone.test(rank) && !isAwaited(rank);
      if (!entry.getValue().isEmpty() || isDone(rank) || left) {
        continue;
      }
      Failure behind = status == null ? null : status.cause();
      if (behind != null && !behind.culprits().contains(rank)) {
        cause = behind.behind(opening() + name.apply(rank) + " stopped calling");
      } else {
        bySymptom.computeIfAbsent(symptom(rank, isGone), unused -> new ArrayList<>()).add(rank);
      }
    }
    if (bySymptom.isEmpty()) {
      return cause;
    }
    List<String> clauses = new ArrayList<>();
    List<Integer> culprits = new ArrayList<>();
    bySymptom.forEach(
        (symptom, ranks) -> {
          clauses.add(MessageFormats.names(ranks, name) + " " + symptom);
          culprits.addAll(ranks);
        });
    return failure(
        Kind.LATE,
        MessageFormats.clauses(clauses) + ". Look there, or raise " + timeoutSetting,
        culprits);
  }

  private String symptom(int rank, IntPredicate isGone) {
    String route = routes.containsKey(rank) ? " (" + routes.get(rank) + ")" : "";
    if (answers.containsKey(rank)) {
      return "never made the call, although alive" + route;
    }
    return (isGone.test(rank) ? "went away" : "did not answer: stopped, paused or cut off") + route;
  }

  /** Ranks that turned up, or woke up, only as time ran out. */
  private @Nullable Failure latecomers() {
    List<Integer> paused = matching((rank, status) -> status.pausedNanos() > timeoutNanos / 2);
    if (!paused.isEmpty()) {
      String what =
          " was paused for much of that time, by a signal, garbage collection or swapping";
      return failure(Kind.LATE, MessageFormats.names(paused, name) + what, paused);
    }
    List<Integer> late =
        matching(
            (rank, status) ->
                rank != me
                    && status.waits().stream()
                        .anyMatch(w -> isMine(w) && w.ageNanos() + AGE_ERROR < timeoutNanos / 2));
    String what = " made the call too late. Look there, or raise " + timeoutSetting;
    return late.isEmpty()
        ? null
        : failure(Kind.STUCK, MessageFormats.names(late, name) + what, late);
  }

  private List<Integer> matching(BiPredicate<Integer, RankStatus> test) {
    return reached.keySet().stream()
        .filter(rank -> answers.containsKey(rank) && test.test(rank, answers.get(rank)))
        .toList();
  }

  /**
   * Links whose receiver waits for a message that was sent, or for a rank that is done. A
   * latecomer's messages may simply have come after the wait was given up.
   */
  private @Nullable Failure stuckLinks(List<Integer> late) {
    // While a member is held up elsewhere, this call cannot end, whatever its own links do.
    boolean allCame = reached.values().stream().flatMap(List::stream).allMatch(this::isMine);
    Set<Integer> ends = new TreeSet<>();
    List<String> clauses = new ArrayList<>();
    reached.forEach(
        (rank, waits) -> {
          for (Wait wait : waits) {
            for (int peer : wait.peers()) {
              if (wait.group() == mine.group()
                  && (allCame || !isMine(wait) || isDone(peer))
                  && !late.contains(peer)
                  && ((isMine(wait) && isDone(peer)) || isLostBetween(peer, rank, wait))) {
                ends.addAll(List.of(rank, peer));
                clauses.add(
                    "data from " + name.apply(peer) + " does not reach " + name.apply(rank));
              }
            }
          }
        });

    return ends.isEmpty()
        ? null
        : failure(Kind.STUCK, MessageFormats.clauses(clauses) + CHECK_LINK, ends);
  }

  private boolean isLostBetween(int sender, int receiver, Wait wait) {
    LinkProgress out = flow(sender, receiver, wait);
    LinkProgress in = flow(receiver, sender, wait);
    return out != null && in != null && in.receiving() && out.posted() > in.received();
  }

  private @Nullable LinkProgress flow(int rank, int peer, Wait wait) {
    RankStatus status = answers.get(rank);
    if (status == null) {
      return null;
    }
    List<LinkProgress> flows = wait.sequence() == 0 ? status.messages() : status.flows();
    return flows.stream().filter(flow -> flow.peer() == peer).findAny().orElse(null);
  }

  /** Everyone waits for someone. The odd ones out are those who are not in the commonest call. */
  private Failure deadlock() {
    // Behind a cycle that this collective has no part in, all other ranks only stand in line.
    List<Integer> cycle = reached.keySet().stream().filter(this::waitsForItself).toList();
    MajorityVote<String, Integer> byCall = new MajorityVote<>();
    reached.forEach(
        (rank, waits) -> {
          if (!waits.isEmpty() && (cycle.isEmpty() || cycle.contains(rank))) {
            byCall.add(rank, waits.getFirst().call());
          }
        });
    List<String> clauses = new ArrayList<>();
    byCall
        .byValue()
        .forEach((call, ranks) -> clauses.add(MessageFormats.names(ranks, name) + " in " + call));
    return failure(
        Kind.STUCK,
        "ranks wait for each other: "
            + MessageFormats.clauses(clauses)
            + ". Check the order of their calls, and the links between them",
        byCall.suspects());
  }

  private boolean waitsForItself(int rank) {
    WaitGraph<Wait> graph = new WaitGraph<>(Wait::peers, (peer, wait) -> otherWaitsOf(peer));
    return otherWaitsOf(rank).stream()
        .anyMatch(wait -> graph.follow(wait, wait.peers()).containsKey(rank));
  }

  private List<Wait> otherWaitsOf(int rank) {
    return reached.getOrDefault(rank, List.of()).stream().filter(wait -> !isMine(wait)).toList();
  }

  private boolean isCollective() {
    return mine.sequence() != 0;
  }

  private boolean isMine(Wait wait) {
    return isCollective() && wait.group() == mine.group() && wait.sequence() == mine.sequence();
  }

  /** Whether a call is the one that this rank's call needs, or is ahead of that in its queue. */
  private boolean isOtherHalf(Wait wait) {
    return wait.lane() == mine.lane() && (isCollective() || wait.peers().contains(me));
  }

  private boolean isDone(int rank) {
    RankStatus status = answers.get(rank);
    return isCollective() && status != null && status.completed() >= mine.sequence();
  }

  private boolean isAwaited(int rank) {
    return reached.values().stream().flatMap(List::stream).anyMatch(w -> w.peers().contains(rank));
  }

  private Failure failure(Kind kind, String finding, Collection<Integer> culprits) {
    return new Failure(kind, opening() + finding, List.copyOf(culprits));
  }

  private String opening() {
    return "timed out after " + MessageFormats.time(timeoutNanos) + " in " + mine.call() + ": ";
  }
}
