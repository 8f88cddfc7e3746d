package dev.weft.cli.page;

import dev.weft.cli.analysis.TraceReport;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.stream.IntStream;

/** Draws one square for each rank of the job, coloured by its part in the verdict. */
final class RankMap {
  private static final int MOST_NUMBERED = 64;
  private static final int MOST_ROWS = 32;
  private static final int WIDTH = 1_024;
  private static final int MARGIN = 56;

  private enum Role {
    CULPRIT("at fault"),
    ABSENT("without a dump"),
    WAITING("waiting for a rank at fault"),
    HELD("waiting for others"),
    LATE("habitually late"),
    FREE("not at fault");

    final String words;

    Role(String words) {
      this.words = words;
    }

    String style() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private final Html html;
  private final Role[] roles;
  private final boolean isTie;

  RankMap(TraceReport report, Html html) {
    this.html = html;
    this.isTie = report.isTie();
    roles = new Role[report.dumps().worldSize()];
    Arrays.fill(roles, Role.ABSENT);
    report.dumps().dumps().forEach(dump -> roles[dump.rank()] = Role.FREE);
    report.stragglers().forEach(late -> mark(late.rank(), Role.LATE));
    report.waits().forEach(wait -> wait.ranks().forEach(rank -> mark(rank, Role.HELD)));
    Set<Integer> culprits = Set.copyOf(report.culprits());
    report.waits().stream()
        .filter(wait -> wait.awaited().stream().anyMatch(culprits::contains))
        .forEach(wait -> wait.ranks().forEach(rank -> mark(rank, Role.WAITING)));
    report.culprits().forEach(rank -> mark(rank, Role.CULPRIT));
  }

  void draw() {
    html.open("p", "class", "legend");
    for (Role role : Role.values()) {
      long count = Arrays.stream(roles).filter(role::equals).count();
      if (count > 0) {
        html.open("span").add("i", "", "class", role.style());
        html.text(Labels.count(count, "rank") + " " + words(role)).close();
      }
    }
    html.close();
    if (roles.length <= MOST_NUMBERED) {
      html.open("div", "class", "tiles");
      for (int rank = 0; rank < roles.length; rank++) {
        html.add("span", rank, "class", roles[rank].style(), "title", words(roles[rank]));
      }
      html.close();
    } else {
      drawRows();
    }
  }

  private void mark(int rank, Role role) {
    if (rank >= 0 && rank < roles.length) {
      roles[rank] = role;
    }
  }

  private String words(Role role) {
    return role == Role.CULPRIT && isTie ? "in the tie" : role.words;
  }

  /** Neighbours with the same role are one rectangle, and a pattern draws the gaps between them. */
  private void drawRows() {
    int columns = MOST_NUMBERED;
    while (columns * MOST_ROWS < roles.length) {
      columns *= 2;
    }
    double cell = (double) WIDTH / columns;
    int rowHeight = 16;
    int height = Math.ceilDiv(roles.length, columns) * rowHeight;
    html.open(
        "svg",
        "class",
        "map",
        "viewBox",
        -MARGIN + " -16 " + (WIDTH + MARGIN) + " " + (height + 16));
    for (int column = 0; column < columns; column += columns / 8) {
      html.add("text", "+" + column, "x", column * cell + 1, "y", -5);
    }
    for (int first = 0; first < roles.length; first += columns) {
      int y = first / columns * rowHeight;
      html.add("text", first, "x", -8, "y", y + 12, "text-anchor", "end");
      int last = Math.min(roles.length, first + columns);
      for (int start = first, end = first; start < last; start = end) {
        while (end < last && roles[end] == roles[start]) {
          end++;
        }
        String ranks = Labels.ranks(IntStream.range(start, end).boxed().toList());
        html.open(
                "rect",
                "class",
                roles[start].style(),
                "x",
                (start - first) * cell,
                "y",
                y,
                "width",
                Math.max(2, (end - start) * cell),
                "height",
                rowHeight - 2)
            .add("title", ranks + ": " + words(roles[start]))
            .close();
      }
    }
    if (cell >= 8) {
      html.open(
              "path",
              "class",
              "gaps",
              "d",
              "M0 " + height / 2 + "h" + WIDTH,
              "stroke-width",
              height,
              "stroke-dasharray",
              "0 " + (cell - 2) + " 2 0")
          .close();
    }
    html.close();
  }
}
