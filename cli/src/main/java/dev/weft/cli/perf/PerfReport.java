package dev.weft.cli.perf;

import dev.weft.Group;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What rank 0 prints: nccl-tests' table, row by row, or JSON at the end. */
final class PerfReport {
  private static final String KEYS = "%12s  %12s  %8s  %6s  %6s";
  private static final String HALF = "  %7s  %6s  %6s  %6s";
  private static final String CLEAR_LINE = "\033[K";

  private final PerfPlan plan;
  private final int ranks;
  private final List<String> transports;
  private final PrintWriter out;
  private final PrintWriter err;
  private final List<Row> rows = new ArrayList<>();
  private final Set<String> paths = new LinkedHashSet<>();

  PerfReport(PerfPlan plan, Group group, PrintWriter out, PrintWriter err) {
    this.plan = plan;
    this.out = out;
    this.err = err;
    ranks = group.size();
    transports = IntStream.range(1, ranks).mapToObj(group::transportTo).distinct().toList();
  }

  void start() {
    String over = transports.isEmpty() ? "" : " over " + String.join(" and ", transports);
    String who = ranks + (ranks == 1 ? " rank" : " ranks") + over;
    line("# weft perf %s: %s, %s buffers", plan.collective().label(), who, plan.memory().label());
    line("#");
    line("#%51s%23s%31s", "", "out-of-place", "in-place");
    heading(List.of("size", "count", "type", "redop", "root"), "time", "algbw", "busbw", "#wrong");
    heading(List.of("(B)", "(elements)", "", "", ""), "(us)", "(GB/s)", "(GB/s)", "");
  }

  /** The cursor goes back to the margin, so the next row overwrites the text. */
  void progress(String text) {
    if (plan.output().progress()) {
      err.print(CLEAR_LINE + text + "\r");
      err.flush();
    }
  }

  /** Names a path above the first row that takes it. */
  void notePath(String path) {
    if (paths.add(path)) {
      line("# Path: %s", path);
    }
  }

  void add(Row row) {
    rows.add(row);
    line(
        KEYS + "%s%s",
        row.bytes(),
        row.count(),
        PerfNames.of(row.type()),
        PerfNames.of(row.op()),
        row.root(),
        cells(row.outOfPlace()),
        cells(row.inPlace()));
  }

  void finish() throws IOException {
    progress("");
    long failed = failedChecks();
    line("# Out of bounds values : %d %s", failed, failed == 0 ? "OK" : "FAILED");
    line("# Avg bus bandwidth    : %.4f", meanBusBandwidth());
    line("#");
    if (plan.output().json()) {
      out.println(json());
      out.flush();
    }
    String file = plan.output().jsonFile();
    if (file != null) {
      AtomicFiles.save(Path.of(file), json() + "\n");
    }
    if (failed > 0) {
      err.println("weft perf: " + failed + " of the checks found wrong results");
    }
  }

  private long failedChecks() {
    return rows.stream().flatMap(Row::halves).filter(Row.Figures::failed).count();
  }

  private double meanBusBandwidth() {
    return rows.stream().flatMap(Row::halves).mapToDouble(Row.Figures::busbw).average().orElse(0);
  }

  private void heading(List<String> keys, Object... half) {
    String text = format(KEYS, keys.toArray()) + format(HALF, half).repeat(2);
    line("#%s", text.substring(1).stripTrailing());
  }

  private static String cells(Row.@Nullable Figures half) {
    if (half == null) {
      return format(HALF, "N/A", "N/A", "N/A", "N/A");
    }
    String wrong = half.wrong() == null ? "N/A" : half.wrong().toString();
    return format(HALF, fit(half.micros(), 7), fit(half.algbw(), 6), fit(half.busbw(), 6), wrong);
  }

  /** Two decimals, or fewer if they do not fit. */
  static String fit(double value, int width) {
    for (String pattern : List.of("%.2f", "%.1f")) {
      String text = format(pattern, value);
      if (text.length() <= width) {
        return text;
      }
    }
    return Long.toString(Math.round(value));
  }

  private void line(String pattern, Object... values) {
    if (!plan.output().json()) {
      out.println(format(pattern, values));
      out.flush();
    }
  }

  @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }

  private String json() {
    Map<String, Object> json = new LinkedHashMap<>();
    json.put("collective", plan.collective().label());
    json.put("ranks", ranks);
    json.put("transports", transports);
    json.put("memory", plan.memory().label());
    json.put("paths", List.copyOf(paths));
    json.put("rows", rows.stream().map(PerfReport::json).toList());
    json.put("failed_checks", failedChecks());
    json.put("avg_busbw_gbs", meanBusBandwidth());
    return Json.pretty(json).strip();
  }

  private static Map<String, @Nullable Object> json(Row row) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("bytes", row.bytes());
    json.put("count", row.count());
    json.put("type", PerfNames.of(row.type()));
    json.put("op", PerfNames.of(row.op()));
    json.put("root", row.root());
    json.putAll(json(row.outOfPlace()));
    json.put("wrong", row.wrong());
    json.put("in_place", row.inPlace() == null ? null : json(row.inPlace()));
    return json;
  }

  private static Map<String, @Nullable Object> json(Row.Figures half) {
    Map<String, @Nullable Object> json = new LinkedHashMap<>();
    json.put("iterations", half.iterations());
    json.put("time_us", half.micros());
    json.put("algbw_gbs", half.algbw());
    json.put("busbw_gbs", half.busbw());
    json.put("wrong", half.wrong());
    return json;
  }
}
