package dev.weft.jmh.compare;

import java.util.List;
import java.util.Locale;

/**
 * An SVG with a panel for each comparison: every library's speed at each size, the best peer being
 * 1.
 */
final class Chart {
  private static final int COLUMNS = 2;
  private static final int PANEL_WIDTH = 460;
  private static final int PANEL_HEIGHT = 210;
  private static final int HEADER = 58;
  private static final int MARGIN = 20;
  private static final int PLOT_TOP = 44;
  private static final int PLOT_HEIGHT = 135;

  /** Okabe and Ito's colours, which colour-blind readers can tell apart, in library order. */
  private static final List<String> COLOURS =
      List.of("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9");

  private final StringBuilder svg = new StringBuilder();
  private final Samples samples;

  private Chart(Samples samples) {
    this.samples = samples;
  }

  static String of(List<Case> cases, Samples samples) {
    List<Comparison> comparisons =
        cases.stream().filter(Comparison.class::isInstance).map(Comparison.class::cast).toList();
    return new Chart(samples).draw(comparisons);
  }

  private String draw(List<Comparison> comparisons) {
    int width = PANEL_WIDTH * Math.clamp(comparisons.size(), 1, COLUMNS);
    int height = HEADER + PANEL_HEIGHT * Math.ceilDiv(comparisons.size(), COLUMNS);
    svg.append(
        String.format(
            Locale.ROOT,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%1$d' height='%2$d'"
                + " viewBox='0 0 %1$d %2$d' font-family='sans-serif' fill='#222'>\n",
            width,
            height));
    box(0, 0, width, height, "#fff");
    text(MARGIN, 24, 14, "start", "Speed relative to the best peer (dashed); higher is faster");
    double x = MARGIN;
    for (Library library : Library.values()) {
      if (comparisons.stream()
          .flatMap(r -> r.setups().stream())
          .anyMatch(s -> s.library() == library)) {
        box(x, 36, 12, 12, COLOURS.get(library.ordinal()));
        text(x + 17, 46, 12, "start", library.title);
        x += 95;
      }
    }
    for (int i = 0; i < comparisons.size(); i++) {
      int left = i % COLUMNS * PANEL_WIDTH + MARGIN;
      int top = HEADER + i / COLUMNS * PANEL_HEIGHT;
      panel(comparisons.get(i), left, top);
    }
    return svg.append("</svg>\n").toString();
  }

  private void panel(Comparison comparison, int left, int top) {
    double width = PANEL_WIDTH - 2 * MARGIN;
    double floor = top + PLOT_TOP + PLOT_HEIGHT;
    double tallest =
        comparison.sizes().stream()
            .mapToDouble(bytes -> comparison.ratio(samples, bytes))
            .filter(Double::isFinite)
            .reduce(1, Math::max);
    double unit = PLOT_HEIGHT / tallest;
    double slot = width / comparison.sizes().size();
    double bar = Math.min(22, slot * 0.8 / comparison.setups().size());
    text(left, top + 20, 13, "start", comparison.title());
    for (int i = 0; i < comparison.sizes().size(); i++) {
      Task task = comparison.task(comparison.sizes().get(i));
      double centre = left + (i + 0.5) * slot;
      double x = centre - bar * comparison.setups().size() / 2;
      double best =
          comparison.ratio(samples, task.bytes()) * samples.micros(comparison.weft(), task);
      for (Setup setup : comparison.setups()) {
        double speed = best / samples.micros(setup, task);
        if (Double.isFinite(speed)) {
          box(
              x,
              floor - speed * unit,
              bar - 1,
              speed * unit,
              COLOURS.get(setup.library().ordinal()));
          if (setup.equals(comparison.weft())) {
            text(
                x + bar / 2,
                floor - Math.max(1, speed) * unit - 4,
                11,
                "middle",
                Case.number(speed));
          }
        }
        x += bar;
      }
      text(centre, floor + 15, 11, "middle", task.size());
    }
    box(left, floor, width, 1, "#888");
    svg.append(
        String.format(
            Locale.ROOT,
            "<path d='M%d %.1fh%.1f' stroke='#555' stroke-dasharray='4 3'/>\n",
            left,
            floor - unit,
            width));
  }

  private void box(double x, double y, double width, double height, String colour) {
    svg.append(
        String.format(
            Locale.ROOT,
            "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill='%s'/>\n",
            x,
            y,
            width,
            height,
            colour));
  }

  private void text(double x, double y, int size, String anchor, String text) {
    svg.append(
        String.format(
            Locale.ROOT,
            "<text x='%.1f' y='%.1f' font-size='%d' text-anchor='%s'>%s</text>\n",
            x,
            y,
            size,
            anchor,
            text));
  }
}
