package dev.weft.cli.page;

import dev.weft.cli.analysis.Cause;
import dev.weft.cli.analysis.RankWait;
import dev.weft.cli.analysis.TraceReport;
import dev.weft.cli.analysis.Verdict;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;

/**
 * Arranges the waits in layers by their distance from a cause. Boxes are joined until a layer, and
 * the number of layers, is small enough to read, whatever the size of the job.
 */
final class WaitLayers {
  static final int MOST_BOXES = 4;
  static final int MOST_LAYERS = 7;

  /** Some ranks, with either the calls in which they wait, or what is known of them instead. */
  static final class Box {
    final SortedSet<Integer> ranks = new TreeSet<>();
    final List<RankWait> waits = new ArrayList<>();
    final Set<String> remarks = new LinkedHashSet<>();
    final Set<Box> awaited = new LinkedHashSet<>();
    boolean isCause;
    int layer;

    /** Where it stands in its layer, in widths of a box from the middle. */
    double place;
  }

  final List<List<Box>> layers = new ArrayList<>();

  private final List<Box> boxes = new ArrayList<>();
  private final Map<Integer, List<RankWait>> waitsFor = new HashMap<>();
  private final Set<RankWait> placed = Collections.newSetFromMap(new IdentityHashMap<>());
  private final Queue<Box> pending = new ArrayDeque<>();

  WaitLayers(TraceReport report) {
    Set<Integer> waiting = new HashSet<>();
    for (RankWait wait : report.waits()) {
      waiting.addAll(wait.ranks());
      for (int rank : wait.awaited()) {
        waitsFor.computeIfAbsent(rank, _ -> new ArrayList<>()).add(wait);
      }
    }
    for (Cause cause : report.causes()) {
      addCause(cause, report.waits());
    }
    spread();
    List<Integer> idle = waitsFor.keySet().stream().filter(r -> !waiting.contains(r)).toList();
    if (!idle.isEmpty()) {
      add(idle, 0).remarks.add("not seen waiting");
    }
    report.waits().stream().filter(wait -> wait.awaited().isEmpty()).forEach(wait -> add(wait, 0));
    spread();
    for (RankWait wait : report.waits()) {
      add(wait, 0);
      spread();
    }
    arrange();
  }

  /** A cycle has no top, so it is cut open at one of its culprits' calls. */
  private void addCause(Cause cause, List<RankWait> waits) {
    if (cause.verdict() == Verdict.DEADLOCK || cause.isTie() || cause.culprits().isEmpty()) {
      for (RankWait wait : waits) {
        if (!placed.contains(wait)
            && (wait.call().equals(cause.call())
                || !Collections.disjoint(wait.ranks(), cause.culprits()))) {
          add(wait, 0);
          boxes.getLast().isCause = true;
          return;
        }
      }
    }
    if (!cause.culprits().isEmpty()) {
      Box box = add(cause.culprits(), 0);
      box.isCause = true;
      box.remarks.add(Labels.of(cause.evidence()));
      // Whatever the culprits' own calls seem to wait for, the chain ends here.
      waits.stream().filter(wait -> box.ranks.containsAll(wait.ranks())).forEach(placed::add);
    }
  }

  private void spread() {
    while (!pending.isEmpty()) {
      Box box = pending.remove();
      for (int rank : box.ranks) {
        for (RankWait wait : waitsFor.getOrDefault(rank, List.of())) {
          add(wait, Math.min(box.layer + 1, MOST_LAYERS - 1));
        }
        waitsFor.remove(rank);
      }
    }
  }

  private void add(RankWait wait, int layer) {
    if (placed.add(wait)) {
      add(wait.ranks(), layer).waits.add(wait);
    }
  }

  private Box add(List<Integer> ranks, int layer) {
    Box box = new Box();
    box.ranks.addAll(ranks);
    box.layer = layer;
    boxes.add(box);
    pending.add(box);
    return box;
  }

  private void arrange() {
    Map<Integer, Box> owners = new HashMap<>();
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
      int wanted = layer;
      List<Box> row = reduce(boxes.stream().filter(box -> box.layer == wanted).toList());
      if (!row.isEmpty()) {
        layers.add(row);
        row.forEach(box -> box.ranks.forEach(rank -> owners.putIfAbsent(rank, box)));
      }
    }
    for (List<Box> row : layers) {
      for (Box box : row) {
        for (RankWait wait : box.waits) {
          for (int rank : wait.awaited()) {
            box.awaited.add(owners.getOrDefault(rank, box));
          }
        }
        box.awaited.remove(box);
      }
      // A box goes beneath those that it waits for, so that few arrows cross.
      row.sort(Comparator.comparingDouble(WaitLayers::placeAbove));
      for (int i = 0; i < row.size(); i++) {
        row.get(i).place = i - (row.size() - 1) / 2.0;
      }
    }
  }

  private static double placeAbove(Box box) {
    return box.awaited.stream()
        .filter(other -> other.layer == box.layer - 1)
        .mapToDouble(other -> other.place)
        .average()
        .orElse(0);
  }

  /** Joins the calls of the same ranks, and if need be those in like groups, and then the last. */
  private static List<Box> reduce(List<Box> row) {
    List<Box> reduced = joinBy(row, box -> List.of(kind(box), List.copyOf(box.ranks)));
    if (reduced.size() > MOST_BOXES) {
      reduced = joinBy(reduced, WaitLayers::kind);
    }
    while (reduced.size() > MOST_BOXES) {
      join(reduced.get(MOST_BOXES - 1), reduced.removeLast());
    }
    return reduced;
  }

  private static List<Object> kind(Box box) {
    return box.waits.isEmpty()
        ? List.of(box.remarks.toString())
        : List.of(box.isCause, box.waits.getFirst().call().description());
  }

  private static List<Box> joinBy(List<Box> row, Function<Box, List<Object>> key) {
    Map<List<Object>, Box> joined = new LinkedHashMap<>();
    row.forEach(box -> joined.merge(key.apply(box), box, WaitLayers::join));
    return new ArrayList<>(joined.values());
  }

  private static Box join(Box box, Box other) {
    box.ranks.addAll(other.ranks);
    box.waits.addAll(other.waits);
    box.remarks.addAll(other.remarks);
    box.isCause &= other.isCause;
    return box;
  }
}
