package dev.weft.bundle;

import dev.weft.internal.json.Json;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** What {@code weft doctor --json} said about the machine's libraries. */
final class DoctorFindings {
  /** One check of the doctor. The remedy may be empty. */
  record Finding(String status, String summary, List<String> details, String remedy) {
    boolean isOk() {
      return status.equals("ok");
    }

    boolean isAbsent() {
      return status.equals("absent");
    }

    String explain() {
      return remedy.isEmpty() ? summary : summary + "; " + remedy;
    }
  }

  private static final Finding UNKNOWN =
      new Finding("unknown", "the step doctor gave no answer", List.of(), "");

  private final Map<String, Finding> checks = new LinkedHashMap<>();
  private final List<String> otherLines = new ArrayList<>();

  /**
   * Takes the doctor's output, where the libraries that it loads may have printed too. A doctor
   * that crashed or was ended leaves every check unknown.
   */
  DoctorFindings(List<String> output) {
    int end = output.lastIndexOf("}") + 1;
    int start = Math.max(0, output.subList(0, end).lastIndexOf("{"));
    otherLines.addAll(output);
    Object report;
    try {
      report = Json.parse(String.join("\n", output.subList(start, end)), "the doctor's output");
    } catch (IllegalArgumentException incomplete) {
      return;
    }
    if (report instanceof Map<?, ?> fields && fields.get("checks") instanceof List<?> list) {
      list.forEach(check -> add((Map<?, ?>) check));
      otherLines.subList(start, end).clear();
    }
  }

  boolean isEmpty() {
    return checks.isEmpty();
  }

  Finding get(String name) {
    return checks.getOrDefault(name, UNKNOWN);
  }

  /** The GPUs that the driver offers, each of which has a line. */
  int gpus() {
    return get("cuda").isOk() ? get("cuda").details().size() : 0;
  }

  /** Whether a job can use an RDMA device. If only some are unusable, the doctor lists those. */
  boolean offersRdma(String device) {
    String[] parts = get("verbs").summary().split("(a job|libibverbs) cannot use ", 2);
    return get("verbs").isOk()
        || (parts.length == 2 && !List.of(parts[1].split(", ", -1)).contains(device));
  }

  List<String> failures() {
    return checks.entrySet().stream()
        .filter(check -> check.getValue().status().equals("failed"))
        .map(check -> check.getKey() + ": " + check.getValue().explain())
        .toList();
  }

  List<String> lines() {
    List<String> lines = new ArrayList<>();
    checks.forEach(
        (name, check) -> {
          lines.add(
              String.format(Locale.ROOT, "%-14s %-8s %s", name, check.status, check.explain()));
          check.details.forEach(detail -> lines.add(" ".repeat(24) + detail));
        });
    lines.addAll(otherLines);
    return lines;
  }

  private void add(Map<?, ?> check) {
    List<String> details =
        check.get("details") instanceof List<?> list
            ? list.stream().map(String::valueOf).toList()
            : List.of();
    checks.put(
        text(check, "name"),
        new Finding(text(check, "status"), text(check, "summary"), details, text(check, "remedy")));
  }

  private static String text(Map<?, ?> check, String key) {
    return check.get(key) instanceof String text ? text : "";
  }
}
