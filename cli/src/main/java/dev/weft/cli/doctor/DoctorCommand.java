package dev.weft.cli.doctor;

import dev.weft.Config;
import dev.weft.cli.console.Errors;
import dev.weft.cli.launch.Jvm;
import dev.weft.cli.launch.LaunchOptions;
import dev.weft.internal.json.Json;
import dev.weft.internal.probe.LinkReading;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** {@code weft doctor}. */
@Command(
    name = "doctor",
    description = {
      "Show what this machine offers, what is missing, and how to get it.",
      "With -np or --hosts, or under a launcher, it also measures every link. Absent hardware is"
          + " no fault."
    },
    footer = "%nExample: weft doctor -np 4")
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;

  @Mixin private LaunchOptions launch;

  @Option(names = "--json", description = "Print the findings as JSON.")
  private boolean json;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (launch.startsRanks()) {
      List<String> arguments = json ? List.of("doctor", "--json") : List.of("doctor");
      String mainClass = spec.root().userObject().getClass().getName();
      return launch.runOwnRanks(
          Jvm.command(launch.jvmOptions(), List.of(), mainClass, arguments),
          spec.commandLine().getErr());
    }
    launch.refuseJvmOptions();
    return Doctor.examine(Config.builder().build(), this::print) ? 0 : Errors.FAULT;
  }

  private void print(DoctorReport report) {
    PrintWriter out = spec.commandLine().getOut();
    if (json) {
      out.println(Json.pretty(report.toJson()));
    } else {
      report.results().forEach(result -> print(out, result));
      int rank = 0;
      for (DoctorReport.Difference difference : report.differences()) {
        if (difference.rank() != rank) {
          rank = difference.rank();
          out.printf(
              Locale.ROOT, "%nRank %d on %s differs:%n", rank, Printable.of(difference.host()));
        }
        print(out, difference.result());
      }
      printLinks(out, report.links());
    }
    out.flush();
  }

  private static void print(PrintWriter out, CheckResult result) {
    row(out, result.status().label(), result.name(), result.summary());
    result.details().forEach(line -> row(out, "", "", line));
    if (result.remedy() != null) {
      row(out, "", "", "remedy: " + result.remedy());
    }
  }

  private static void row(PrintWriter out, String status, String name, String text) {
    out.printf("%-8s %-14s %s%n", Printable.of(status), Printable.of(name), Printable.of(text));
  }

  private static void printLinks(PrintWriter out, List<LinkReading> links) {
    if (!links.isEmpty()) {
      out.println();
      row(out, "status", "ranks", "via    latency us       GB/s");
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
      row(out, link.status(), ranks, String.format("%-6s %s", link.transport(), result));
    }
  }
}
