package dev.weft.jmh.compare;

import dev.weft.internal.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The results as text and as JSON. */
record ComparisonReport(
    List<Case> cases,
    Samples samples,
    int rounds,
    Collection<String> versions,
    List<String> failures) {

  String text() throws IOException {
    List<String> lines = new ArrayList<>(List.of(machine(), String.join("; ", versions)));
    lines.add("Medians of " + rounds + " interleaved rounds, +- half their range.");
    for (Case each : cases) {
      lines.addAll(List.of("", each.name() + ": " + each.title()));
      lines.addAll(each.table(samples));
    }
    lines.addAll(List.of("", "Targets"));
    for (Case each : cases) {
      for (Target target : each.targets(samples)) {
        lines.add(
            String.format(
                Locale.ROOT,
                "  %-15s %-44s %7s  %s %-5s %s",
                each.name(),
                target.name(),
                Case.number(target.value()),
                target.atLeast() ? ">=" : "<=",
                Case.number(target.bound()),
                target.verdict()));
      }
    }
    failures.forEach(failure -> lines.add("FAILED: " + failure));
    return String.join("\n", lines) + "\n";
  }

  String json() throws IOException {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("machine", machine());
    json.put("versions", versions);
    json.put("rounds", rounds);
    json.put("failures", failures);
    json.put("cases", cases.stream().map(this::json).toList());
    return Json.pretty(json).strip() + "\n";
  }

  private Map<String, Object> json(Case each) {
    List<Object> rows = new ArrayList<>();
    each.work().forEach((setup, tasks) -> tasks.forEach(task -> rows.add(json(each, setup, task))));
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("name", each.name());
    json.put("targets", each.targets(samples).stream().map(ComparisonReport::json).toList());
    json.put("rows", rows);
    return json;
  }

  private Map<String, Object> json(Case each, Setup setup, Task task) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("library", setup.library().key);
    json.put("setup", setup.describe());
    json.put("collective", task.collective());
    json.put("type", task.type());
    json.put("op", task.op());
    json.put("bytes", task.bytes());
    putIfMeasured(json, "median_us", samples.micros(setup, task));
    json.put("rounds_us", samples.all(setup, task, Samples.MICROS));
    if (each instanceof Comparison comparison && setup.equals(comparison.weft())) {
      putIfMeasured(json, "best_peer_over_weft", comparison.ratio(samples, task.bytes()));
    }
    return json;
  }

  private static Map<String, Object> json(Target target) {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("name", target.name());
    putIfMeasured(json, "value", target.value());
    json.put(target.atLeast() ? "at_least" : "at_most", target.bound());
    json.put("verdict", target.verdict().toLowerCase(Locale.ROOT));
    return json;
  }

  private static void putIfMeasured(Map<String, Object> json, String key, double value) {
    if (Double.isFinite(value)) {
      json.put(key, value);
    }
  }

  private static String machine() throws IOException {
    Path info = Path.of("/proc/cpuinfo");
    List<String> lines = Files.isReadable(info) ? Files.readAllLines(info) : List.of();
    String model =
        lines.stream()
            .filter(line -> line.startsWith("model name"))
            .map(line -> line.substring(line.indexOf(':') + 1).strip())
            .findFirst()
            .orElse(System.getProperty("os.arch"));
    return model + ", " + Runtime.getRuntime().availableProcessors() + " CPUs";
  }
}
