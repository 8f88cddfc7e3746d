package dev.weft.bundle;

import dev.weft.bundle.StepResult.Status;
import dev.weft.internal.text.Printable;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The results of all steps as text: a table, and then what each step printed. */
final class CheckReport {
  private static final int LONGEST_NOTE = 200;

  private record Entry(Step step, StepResult result) {}

  private final List<String> heading;
  private final Map<String, Entry> entries = new LinkedHashMap<>();

  CheckReport(List<String> heading) {
    this.heading = heading;
  }

  /** A later result of the same step takes the place of the earlier one. */
  void put(Step step, StepResult result) {
    entries.put(step.name(), new Entry(step, result));
  }

  int exitStatus() {
    return count(Status.FAILED) > 0 ? 1 : count(Status.UNTESTED) > 0 ? 3 : 0;
  }

  String conclusion() {
    String counts =
        Stream.of(Status.values())
            .map(status -> count(status) + " " + status.word.toLowerCase(Locale.ROOT))
            .collect(Collectors.joining(", "));
    return switch (exitStatus()) {
      case 0 -> "PASSED: " + counts;
      case 1 -> "FAILED: " + counts;
      default -> "INCOMPLETE: " + counts;
    };
  }

  List<String> rows() {
    return entries.values().stream().map(entry -> row(entry.step, entry.result)).toList();
  }

  String text() {
    List<String> lines = new ArrayList<>(heading);
    lines.addAll(List.of("", conclusion(), ""));
    lines.addAll(rows());
    for (Entry entry : entries.values()) {
      StepResult result = entry.result;
      if (!Double.isNaN(result.seconds())) {
        lines.add("");
        lines.add(
            "=== " + entry.step.name() + ", " + result.status().word + ": " + entry.step.title());
        result.output().forEach(line -> lines.add(line.replace("\t", "    ")));
      }
    }
    return lines.stream().map(line -> Printable.of(line) + "\n").collect(Collectors.joining());
  }

  static String row(Step step, StepResult result) {
    String time = Double.isNaN(result.seconds()) ? "" : Math.round(result.seconds()) + " s";
    String note = result.note();
    // The whole of a long reason is in the step's output, if the step has run.
    if (note.length() > LONGEST_NOTE && !time.isEmpty()) {
      note = note.substring(0, LONGEST_NOTE) + "...";
    }
    String text =
        result.status() != Status.PASSED
            ? note
            : step.title() + (note.isEmpty() ? "" : " (" + note + ")");
    return row(result.status().word, step.name(), time, text);
  }

  static String row(String status, String name, String time, String text) {
    return Printable.of(String.format(Locale.ROOT, "%-8s %-20s %5s  %s", status, name, time, text));
  }

  private long count(Status status) {
    return entries.values().stream().filter(entry -> entry.result.status() == status).count();
  }
}
