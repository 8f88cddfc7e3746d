package dev.weft.cli.trace;

import dev.weft.cli.analysis.Analyzer;
import dev.weft.cli.analysis.TraceReport;
import dev.weft.cli.console.InputFiles;
import dev.weft.cli.dump.DumpSet;
import dev.weft.cli.page.ReportPage;
import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.json.Json;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft trace analyze}. */
@Command(
    name = "analyze",
    description = "Give one verdict on a job's dumps, with the culprits, the group and the call.",
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {"0:healthy", "1:a fault was found", "2:no verdict could be given"})
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class AnalyzeCommand implements Callable<Integer> {
  @Spec CommandSpec spec;
  @Mixin DumpSource source;

  @Option(names = "--json", description = "Print the report as JSON.")
  boolean json;

  @Option(
      names = "--html",
      paramLabel = "FILE",
      description = "Also write the report as one web page, which needs no network.")
  @Nullable Path html;

  @Override
  public Integer call() throws IOException {
    DumpSet set = source.read(spec.commandLine().getErr());
    TraceReport report = Analyzer.analyze(set);
    if (html != null) {
      InputFiles.protect(set.files(), html);
      AtomicFiles.save(html, ReportPage.of(report));
    }
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      out.println(Json.pretty(report.toJson()));
    } else {
      report.toLines().forEach(out::println);
    }
    return report.isHealthy() ? 0 : 1;
  }
}
