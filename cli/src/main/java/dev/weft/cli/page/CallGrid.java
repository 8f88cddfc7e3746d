package dev.weft.cli.page;

import dev.weft.cli.analysis.CallName;
import dev.weft.cli.analysis.CallProgress;
import dev.weft.cli.analysis.Cause;
import dev.weft.cli.analysis.Evidence;
import dev.weft.cli.analysis.GroupProgress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Draws one group's ranks by its collectives, around the stall or else at the end. In a large
 * group, ranks whose rows are equal share one.
 */
final class CallGrid {
  private static final int MOST_COLUMNS = 14;
  private static final int LEAST_BEFORE_STALL = 5;
  private static final int MOST_SINGLE_ROWS = 8;
  private static final int MOST_ROWS = 16;

  /** {@code rank} is -1 in a row that ranks may share. */
  private record Row(int rank, boolean isCulprit, List<String> cells) {}

  private final GroupProgress group;
  private final Set<Integer> culprits;
  private final Html html;

  /** The styles of the cells in which a fault begins, by rank and number of the call. */
  private final Map<List<Long>, String> faults = new HashMap<>();

  private final long first;
  private final int columns;

  CallGrid(GroupProgress group, Set<Integer> culprits, List<Cause> causes, Html html) {
    this.group = group;
    this.culprits = culprits;
    this.html = html;
    for (Cause cause : causes) {
      CallName call = cause.call();
      if (call != null && !call.isP2p()) {
        String style = cause.evidence() == Evidence.ARGUMENTS_DIFFER ? " fault differs" : " fault";
        cause.culprits().forEach(rank -> faults.put(List.of((long) rank, call.sequence()), style));
      }
    }
    long stall = group.stalledAt();
    long last = Math.max(group.last(), stall);
    if (stall > 0 && last - stall >= MOST_COLUMNS - LEAST_BEFORE_STALL) {
      last = Math.min(last, Math.max(stall - LEAST_BEFORE_STALL, 1) + MOST_COLUMNS - 1);
    }
    columns = Math.clamp(last, 1, MOST_COLUMNS);
    first = last - columns + 1;
  }

  static String style(CallProgress progress) {
    return progress.name().toLowerCase(Locale.ROOT);
  }

  static String words(CallProgress progress) {
    return style(progress).replace('_', ' ');
  }

  void draw() {
    Map<Row, List<Integer>> rows = new LinkedHashMap<>();
    boolean isSmall = group.members().size() <= MOST_SINGLE_ROWS;
    for (int rank : group.members()) {
      Row row = new Row(isSmall ? rank : -1, culprits.contains(rank), cells(rank));
      rows.computeIfAbsent(row, _ -> new ArrayList<>()).add(rank);
    }
    List<Map.Entry<Row, List<Integer>>> sorted = new ArrayList<>(rows.entrySet());
    if (!isSmall) {
      sorted.sort(
          Comparator.comparing((Map.Entry<Row, List<Integer>> row) -> !row.getKey().isCulprit())
              .thenComparing(row -> row.getValue().size()));
    }
    table(sorted.subList(0, Math.min(sorted.size(), MOST_ROWS)));
    if (sorted.size() > MOST_ROWS) {
      html.openFolded(Labels.count(sorted.size() - MOST_ROWS, "more row"));
      table(sorted.subList(MOST_ROWS, sorted.size()));
      html.close();
    }
  }

  private List<String> cells(int rank) {
    List<String> cells = new ArrayList<>();
    for (int column = 0; column < columns; column++) {
      long sequence = first + column;
      cells.add(
          style(group.progress(rank, sequence))
              + faults.getOrDefault(List.of((long) rank, sequence), ""));
    }
    return cells;
  }

  private void table(List<Map.Entry<Row, List<Integer>>> rows) {
    html.open("table", "class", "grid").open("tr").add("th", "");
    for (int column = 0; column < columns; column++) {
      html.open("th", "class", mark(column), "title", title(column));
      html.add("span", heading(column)).close();
    }
    html.close();
    for (Map.Entry<Row, List<Integer>> row : rows) {
      html.open("tr", "class", row.getKey().isCulprit() ? "blamed" : "");
      html.add("th", Labels.ranks(row.getValue(), 22), "title", Labels.ranks(row.getValue()));
      for (int column = 0; column < columns; column++) {
        html.open("td", "class", mark(column), "title", title(column));
        html.add("i", "", "class", row.getKey().cells().get(column)).close();
      }
      html.close();
    }
    html.close();
  }

  /** Long numbers are wider than a cell, so only the stall and every fourth from it has one. */
  private String heading(int column) {
    long anchor = group.stalledAt() > 0 ? group.stalledAt() : first + 1;
    return first + columns <= 100 || (first + column - anchor) % 4 == 0
        ? "" + (first + column)
        : "";
  }

  private String mark(int column) {
    return first + column == group.stalledAt() ? "stall" : "";
  }

  private String title(int column) {
    return (Labels.shorten(group.operation(first + column), 60) + " #" + (first + column)).strip();
  }
}
