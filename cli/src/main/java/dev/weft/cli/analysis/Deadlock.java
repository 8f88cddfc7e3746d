package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.RecordedCall;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Ranks that wait for each other, without the bystanders that merely wait for them. */
final class Deadlock {
  /** A rank or a stall. A rank leads to the stalls it is in, and a stall to the ranks it lacks. */
  private static final class Vertex {
    final List<Vertex> successors = new ArrayList<>();
    final List<Vertex> predecessors = new ArrayList<>();
    int ins;
    int outs;
    boolean isRemoved;
    int component = -1;

    void leadTo(Vertex other) {
      successors.add(other);
      outs++;
      other.predecessors.add(this);
      other.ins++;
    }
  }

  /** A stall, with the parts of it that belong to the cycle. */
  private record Link(Stall stall, List<RankCall> parts) {}

  private final List<Link> links = new ArrayList<>();

  private Deadlock() {}

  /** The deadlocks among these stalls, in their order. */
  static List<Deadlock> find(List<Stall> stalls) {
    Map<Integer, Vertex> ranks = new HashMap<>();
    Map<Stall, Vertex> calls = new LinkedHashMap<>();
    for (Stall stall : stalls) {
      Vertex call = new Vertex();
      calls.put(stall, call);
      stall.front().forEach(p -> ranks.computeIfAbsent(p.rank(), _ -> new Vertex()).leadTo(call));
      stall.awaited().forEach(r -> call.leadTo(ranks.computeIfAbsent(r, _ -> new Vertex())));
    }
    List<Vertex> all = new ArrayList<>(calls.values());
    all.addAll(ranks.values());
    removeAllOffCycles(all);
    List<Deadlock> found = new ArrayList<>();
    calls.forEach(
        (stall, call) -> {
          if (!call.isRemoved) {
            if (call.component < 0) {
              markComponent(call, found.size());
              found.add(new Deadlock());
            }
            List<RankCall> parts = new ArrayList<>(stall.front());
            parts.removeIf(part -> ranks.getOrDefault(part.rank(), call).isRemoved);
            found.get(call.component).links.add(new Link(stall, parts));
          }
        });
    return found;
  }

  List<Integer> ranks() {
    return ranksOf(links);
  }

  /**
   * Whether the cycle is real. Without timing, a device's send or receive may be asynchronous and
   * hold nothing up, and without numbers it may have been matched already.
   */
  boolean isCertain() {
    boolean isMixed = !isAllP2p();
    boolean mayBeAsynchronous =
        links.stream()
            .flatMap(link -> link.parts.stream())
            .anyMatch(
                part ->
                    part.log().isOnDevice
                        && (part.log().isPassed(part.call())
                            || (part.isP2p() && isMixed && !part.isTimed())));
    return !mayBeAsynchronous && links.stream().allMatch(link -> link.stall.isExact);
  }

  /** The fewest ranks that wait together are taken to have called in the wrong order. */
  TraceFinding describe() {
    List<Link> bySize =
        links.stream().sorted(Comparator.comparingInt(l -> -l.parts.size())).toList();
    int fewest = bySize.getLast().parts.size();
    List<Link> odd = bySize.stream().filter(link -> link.parts.size() == fewest).toList();
    List<String> waits = links.stream().map(link -> describe(link.stall)).toList();
    String summary = "Ranks wait for each other: " + TracePhrases.some(waits, "; ") + ".";
    List<Link> unusual = odd.stream().filter(Deadlock::breaksHabit).toList();
    boolean isCertain = isCertain();
    if (!isCertain) {
      odd = List.of();
      summary += " The dumps do not show which of them is at fault.";
    } else if (odd.size() > 1 && unusual.size() == 1) {
      odd = unusual;
      summary += " Only " + TracePhrases.ranks(ranksOf(odd)) + " left the usual order of calls.";
    }
    List<Integer> culprits = ranksOf(odd);
    Stall most = bySize.getFirst().stall;
    return new TraceFinding(
        isAllP2p() ? Verdict.UNMATCHED_SEND_RECV : Verdict.DEADLOCK,
        isCertain ? Evidence.CYCLE : Evidence.NONE,
        culprits,
        odd.size() > 1 && culprits.size() > 1,
        most.sequence(),
        most.parts,
        summary);
  }

  private boolean isAllP2p() {
    return links.stream().allMatch(link -> link.stall.isP2p());
  }

  private static boolean breaksHabit(Link link) {
    return link.parts.stream().allMatch(Deadlock::breaksHabit);
  }

  /** Whether the rank's previous call has been followed by others, but never by this one. */
  private static boolean breaksHabit(RankCall part) {
    List<RecordedCall> calls = part.log().calls;
    int place = calls.lastIndexOf(part.call());
    int precedents = 0;
    for (int i = 1; i < place; i++) {
      if (isAlike(calls.get(i - 1), calls.get(place - 1))) {
        if (isAlike(calls.get(i), part.call())) {
          return false;
        }
        precedents++;
      }
    }
    return precedents > 1;
  }

  private static boolean isAlike(RecordedCall one, RecordedCall other) {
    return one.group().equals(other.group())
        && one.signature().title().equals(other.signature().title());
  }

  private static String describe(Stall stall) {
    return "%s in %s for %s"
        .formatted(
            TracePhrases.who(stall.front()), stall.name(), TracePhrases.ranks(stall.awaited()));
  }

  private static List<Integer> ranksOf(List<Link> links) {
    Set<Integer> ranks = new TreeSet<>();
    links.forEach(link -> link.parts.forEach(part -> ranks.add(part.rank())));
    return List.copyOf(ranks);
  }

  /** Whatever nothing leads to, or leads nowhere, is on no cycle. */
  private static void removeAllOffCycles(List<Vertex> all) {
    for (Deque<Vertex> next = new ArrayDeque<>(all); !next.isEmpty(); ) {
      Vertex vertex = next.remove();
      if (!vertex.isRemoved && (vertex.ins == 0 || vertex.outs == 0)) {
        vertex.isRemoved = true;
        vertex.successors.forEach(other -> other.ins--);
        vertex.predecessors.forEach(other -> other.outs--);
        next.addAll(vertex.successors);
        next.addAll(vertex.predecessors);
      }
    }
  }

  private static void markComponent(Vertex start, int component) {
    for (Deque<Vertex> next = new ArrayDeque<>(List.of(start)); !next.isEmpty(); ) {
      Vertex vertex = next.remove();
      if (!vertex.isRemoved && vertex.component < 0) {
        vertex.component = component;
        next.addAll(vertex.successors);
        next.addAll(vertex.predecessors);
      }
    }
  }
}
