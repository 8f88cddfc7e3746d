package dev.weft.cli.page;

import dev.weft.cli.analysis.CallName;
import dev.weft.cli.analysis.RankWait;
import dev.weft.cli.analysis.TraceReport;
import dev.weft.cli.page.WaitLayers.Box;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Draws {@link WaitLayers} as boxes and arrows, and lists every wait beneath. */
final class WaitDiagram {
  private static final int BOX_WIDTH = 246;
  private static final int BOX_HEIGHT = 70;
  private static final int COLUMN = 264;
  private static final int ROW = 116;
  private static final int WIDTH = WaitLayers.MOST_BOXES * COLUMN + 24;

  private final TraceReport report;
  private final Html html;

  WaitDiagram(TraceReport report, Html html) {
    this.report = report;
    this.html = html;
  }

  void draw() {
    List<List<Box>> layers = new WaitLayers(report).layers;
    html.add(
        "p", "An arrow leads from ranks that wait to those that they wait for.", "class", "legend");
    int height = (layers.size() - 1) * ROW + BOX_HEIGHT + 8;
    html.open("div", "class", "card");
    html.open("svg", "class", "waits", "viewBox", -WIDTH / 2 + " -4 " + WIDTH + " " + height);
    html.open(
            "marker",
            "id",
            "tip",
            "viewBox",
            "0 0 8 8",
            "refX",
            7,
            "refY",
            4,
            "markerWidth",
            6,
            "markerHeight",
            6,
            "orient",
            "auto")
        .add("path", "", "d", "M0 0L8 4L0 8z")
        .close();
    layers.forEach(row -> row.forEach(box -> box.awaited.forEach(other -> arrow(box, other))));
    layers.forEach(row -> row.forEach(this::box));
    html.close().close();
    table();
  }

  /** Only the nearest waits are drawn, and those that close a cycle. The table has the rest. */
  private void arrow(Box from, Box to) {
    if (to.layer == from.layer - 1) {
      double lean = Math.clamp(22 * (to.place - from.place), -80, 80);
      double x = from.place * COLUMN + lean;
      double toX = to.place * COLUMN - lean;
      double middle = from.layer * ROW - (ROW - BOX_HEIGHT) / 2.0;
      path(
          "arrow",
          x,
          from.layer * ROW,
          x,
          middle - 6,
          toX,
          middle + 10,
          toX,
          to.layer * ROW + BOX_HEIGHT + 1);
    } else if (from.isCause && to.layer > from.layer) {
      double x = from.place * COLUMN + BOX_WIDTH / 2.0;
      double toX = to.place * COLUMN + BOX_WIDTH / 2.0 + 1;
      double y = from.layer * ROW + BOX_HEIGHT / 2.0;
      double toY = to.layer * ROW + BOX_HEIGHT / 2.0;
      double bend = Math.max(x, toX) + 70;
      path("arrow back", x, y, bend, y, bend, toY, toX, toY);
    }
  }

  /** A cubic curve through four points. */
  private void path(String style, double... points) {
    StringBuilder curve = new StringBuilder();
    for (int i = 0; i < points.length; i++) {
      curve.append(i == 0 ? "M" : i == 2 ? "C" : " ");
      curve.append(String.format(Locale.ROOT, "%.1f", points[i]));
    }
    html.add("path", "", "class", style, "d", curve, "marker-end", "url(#tip)");
  }

  private void box(Box box) {
    String style = box.isCause ? "culprit" : box.waits.isEmpty() ? "free" : "waiting";
    String what = box.waits.isEmpty() ? String.join("; ", box.remarks) : calls(box);
    String where = box.waits.isEmpty() ? "" : groups(box);
    double x = box.place * COLUMN;
    int y = box.layer * ROW;
    int top = y + (where.isEmpty() ? 31 : 22);
    html.open("g", "class", "box " + style)
        .add("title", Labels.ranks(box.ranks) + ": " + what + (where.isEmpty() ? "" : ", " + where))
        .add(
            "rect",
            "",
            "x",
            x - BOX_WIDTH / 2.0,
            "y",
            y,
            "width",
            BOX_WIDTH,
            "height",
            BOX_HEIGHT,
            "rx",
            8)
        .add("text", Labels.capital(Labels.ranks(box.ranks, 28)), "class", "who", "x", x, "y", top)
        .add("text", Labels.shorten(what, 34), "x", x, "y", top + 19)
        .add("text", Labels.shorten(where, 38), "class", "where", "x", x, "y", top + 37)
        .close();
  }

  private static String calls(Box box) {
    CallName call = box.waits.getFirst().call();
    if (box.waits.size() == 1) {
      return "in " + call.operation() + " #" + call.sequence();
    }
    List<String> kinds = distinct(box, each -> each.operation().split(" ", -1)[0]);
    String count = " (" + box.waits.size() + " calls)";
    return Labels.shorten("in " + String.join(", ", kinds), 34 - count.length()) + count;
  }

  private static String groups(Box box) {
    List<String> names = distinct(box, CallName::group);
    List<String> descriptions = distinct(box, call -> Labels.description(call.description()));
    String which = names.size() == 1 ? "group " + names.getFirst() : names.size() + " groups";
    return descriptions.contains("")
        ? which
        : which + " \u00b7 " + String.join(", ", descriptions).toLowerCase(Locale.ROOT);
  }

  private static List<String> distinct(Box box, Function<CallName, String> property) {
    return box.waits.stream().map(RankWait::call).map(property).distinct().toList();
  }

  private void table() {
    html.openFolded("The full list: " + Labels.count(report.waits().size(), "call"));
    html.open("table", "class", "list").open("tr");
    List.of("Waiting", "In", "For").forEach(title -> html.add("th", title));
    html.close();
    for (RankWait wait : report.waits()) {
      html.open("tr")
          .add("td", Labels.ranks(wait.ranks()))
          .add("td", wait.call())
          .add(
              "td",
              wait.awaited().isEmpty() ? "nobody: all have come" : Labels.ranks(wait.awaited()))
          .close();
    }
    html.close().close();
  }
}
