package dev.weft.jmh.compare;

import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A part of the comparison that can be run alone. */
interface Case {
  String name();

  String title();

  /** What must be run. */
  Map<Setup, List<Task>> work();

  /** The figures, as the lines of a table. */
  List<String> table(Samples samples);

  List<Target> targets(Samples samples);

  /** A number to three or more significant digits, or a dash if it was not measured. */
  static String number(double value) {
    if (Double.isNaN(value)) {
      return "-";
    }
    return String.format(Locale.ROOT, value >= 100 ? "%.0f" : value >= 10 ? "%.1f" : "%.2f", value);
  }

  /** A median with its spread. */
  static String time(Samples samples, Setup setup, Task task) {
    double micros = samples.micros(setup, task);
    return Double.isNaN(micros)
        ? "-"
        : number(micros) + " +-" + Math.round(100 * samples.spread(setup, task)) + "%";
  }

  static String row(List<String> cells) {
    StringBuilder row = new StringBuilder();
    cells.forEach(cell -> row.append(" ".repeat(Math.max(1, 15 - cell.length()))).append(cell));
    return row.toString();
  }
}
