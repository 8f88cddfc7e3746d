package dev.weft.cli.doctor;

import dev.weft.Config;
import dev.weft.doctor.Diagnosis;
import dev.weft.doctor.Doctor;
import dev.weft.doctor.Finding;
import dev.weft.doctor.LinkReading;
import dev.weft.json.Json;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft doctor}. */
@Command(
    name = "doctor",
    description = {
      "Show what this machine offers, what is missing, and how to get it.",
      "Under a launcher it also measures every link. Absent hardware is no fault."
    },
    footer = "%nExample: weft run -np 4 -- weft doctor")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
  private static final String ROW = "%-8s %-14s %s%n";

  @Spec private CommandSpec spec;

  @Option(names = "--json", description = "Print the findings as JSON.")
  private boolean json;

  @Override
  public Integer call() {
    return Doctor.examine(Config.builder().build(), this::print) ? ExitCode.OK : ExitCode.SOFTWARE;
  }

  private void print(Diagnosis diagnosis) {
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      out.println(Json.pretty(diagnosis.toJson()));
    } else {
      diagnosis.findings().forEach(finding -> print(out, finding));
      int rank = 0;
      for (Diagnosis.Difference difference : diagnosis.differences()) {
        if (difference.rank() != rank) {
          rank = difference.rank();
          out.printf(Locale.ROOT, "%nRank %d on %s differs:%n", rank, difference.host());
        }
        print(out, difference.finding());
      }
      printLinks(out, diagnosis.links());
    }
    out.flush();
  }

  private static void print(PrintWriter out, Finding finding) {
    out.printf(ROW, finding.status().label(), finding.name(), finding.summary());
    finding.details().forEach(line -> out.printf(ROW, "", "", line));
    if (finding.remedy() != null) {
      out.printf(ROW, "", "", "remedy: " + finding.remedy());
    }
  }

  private static void printLinks(PrintWriter out, List<LinkReading> links) {
    if (!links.isEmpty()) {
      out.println();
      out.printf(ROW, "status", "ranks", "via    latency us       GB/s");
    }
    for (LinkReading link : links) {
      String result =
          link.isDead()
              ? link.problem()
              : String.format(
                  Locale.ROOT,
                  "%10.2f %10.3f",
                  link.latencyNanos() / 1e3,
                  link.bytesPerSecond() / 1e9);
      String ranks = link.rank() + " - " + link.peer();
      out.printf(ROW, link.status(), ranks, String.format("%-6s %s", link.transport(), result));
    }
  }
}
