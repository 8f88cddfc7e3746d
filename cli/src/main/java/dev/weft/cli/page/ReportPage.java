package dev.weft.cli.page;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.analysis.CallName;
import dev.weft.cli.analysis.Cause;
import dev.weft.cli.analysis.Stragglers.Straggler;
import dev.weft.cli.analysis.TraceReport;
import dev.weft.cli.dump.DumpSet;
import dev.weft.internal.recorder.dump.Dump;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;

/** The page as a whole: the verdict and the notes, and then the parts that other classes draw. */
public final class ReportPage {
  private static final int MOST_UNFOLDED = 6;

  /** The policy has the browser refuse scripts and requests, whatever a dump may hold. */
  private static final String DOCUMENT =
      """
      <!DOCTYPE html>
      <html lang="en">
      <head>
      <meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
      <meta name="viewport" content="width=device-width, initial-scale=1">
      %s
      <style>
      %s</style>
      </head>
      <body>%s</body>
      </html>
      """;

  private final TraceReport report;
  private final Html html = new Html();
  private final GroupGrids grids;

  private ReportPage(TraceReport report) {
    this.report = report;
    this.grids = new GroupGrids(report, html);
  }

  public static String of(TraceReport report) throws IOException {
    ReportPage page = new ReportPage(report);
    Html title = new Html().add("title", report.verdict().label() + ": " + page.headline());
    try (InputStream style = ReportPage.class.getResourceAsStream("page.css")) {
      String css = new String(Objects.requireNonNull(style).readAllBytes(), UTF_8);
      return DOCUMENT.formatted(title, css, page.body());
    }
  }

  private Html body() {
    html.open("main");
    verdict();
    list("Notes", report.notes(), note -> html.add("p", note, "class", "note"));
    section("Ranks", () -> new RankMap(report, html).draw());
    list("Habitually late", report.stragglers(), this::straggler);
    if (!report.waits().isEmpty()) {
      section("Who waits for whom", () -> new WaitDiagram(report, html).draw());
    }
    section("Calls by group", grids::draw);
    section("Stacks", () -> new StackGroups(report, html).draw());
    return html.close();
  }

  private void verdict() {
    DumpSet set = report.dumps();
    long calls = set.dumps().stream().mapToLong(dump -> dump.calls().size()).sum();
    html.open("header", "class", report.isHealthy() ? "healthy" : "faulty");
    html.open("p", "class", "facts")
        .add("span", report.verdict().label(), "class", "verdict")
        .add("span", Labels.count(set.worldSize(), "rank"))
        .add("span", Labels.count(set.dumps().size(), "dump"))
        .add("span", Labels.count(report.groups().size(), "group"))
        .add("span", Labels.count(calls, "recorded call"))
        .add("span", set.job().isEmpty() ? "" : "job " + set.job())
        .close();
    html.add("h1", headline());
    if (report.isHealthy()) {
      html.add("p", report.summary());
    }
    some(report.causes(), this::cause);
    html.close();
  }

  private String headline() {
    List<Integer> culprits = report.culprits();
    if (report.isHealthy()) {
      return "No rank is at fault";
    }
    if (culprits.isEmpty()) {
      return "The job is stuck, and the dumps single out no rank";
    }
    String ranks = Labels.ranks(culprits, 40);
    if (report.isTie()) {
      return "The fault lies among " + ranks;
    }
    return Labels.capital(ranks) + (culprits.size() == 1 ? " is" : " are") + " at fault";
  }

  private void cause(Cause cause) {
    html.open("div", "class", "cause").open("p", "class", "facts");
    if (!cause.culprits().isEmpty()) {
      html.add("b", Labels.capital(Labels.ranks(cause.culprits(), 60)) + hosts(cause.culprits()));
    }
    html.add("span", Labels.of(cause.evidence()));
    if (cause.isTie()) {
      html.add("span", "a tie: no majority tells which is at fault");
    }
    CallName call = cause.call();
    if (call != null) {
      html.add("a", "see the call", "href", "#" + grids.anchor(call.group()));
    }
    html.close().add("p", cause.summary()).close();
  }

  private String hosts(List<Integer> ranks) {
    List<String> hosts =
        report.dumps().dumps().stream()
            .filter(dump -> ranks.contains(dump.rank()))
            .map(Dump::origin)
            .map(origin -> origin == null ? "" : origin.host())
            .filter(host -> !host.isEmpty())
            .distinct()
            .toList();
    if (hosts.isEmpty()) {
      return "";
    }
    return " on " + (hosts.size() > 3 ? hosts.size() + " hosts" : String.join(", ", hosts));
  }

  private void straggler(Straggler late) {
    html.add("p", TraceReport.describe(late), "class", "note");
  }

  private <T> void list(String title, List<T> items, Consumer<T> draw) {
    if (!items.isEmpty()) {
      section(title, () -> some(items, draw));
    }
  }

  private <T> void some(List<T> items, Consumer<T> draw) {
    items.stream().limit(MOST_UNFOLDED).forEach(draw);
    if (items.size() > MOST_UNFOLDED) {
      html.openFolded((items.size() - MOST_UNFOLDED) + " more");
      items.stream().skip(MOST_UNFOLDED).forEach(draw);
      html.close();
    }
  }

  private void section(String title, Runnable content) {
    html.open("section").add("h2", title);
    content.run();
    html.close();
  }
}
