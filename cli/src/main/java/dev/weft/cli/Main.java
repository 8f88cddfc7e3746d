package dev.weft.cli;

import dev.weft.cli.console.Errors;
import dev.weft.cli.console.LastResort;
import dev.weft.cli.console.StandardStreams;
import dev.weft.cli.doctor.DoctorCommand;
import dev.weft.cli.launch.LaunchPreloader;
import dev.weft.cli.mesh.MeshCommand;
import dev.weft.cli.mesh.TopologyCommand;
import dev.weft.cli.perf.PerfCommand;
import dev.weft.cli.run.RunCommand;
import dev.weft.cli.status.StatusCommand;
import dev.weft.cli.trace.TraceCommand;
import java.io.PrintWriter;
import java.util.List;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IVersionProvider;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** The {@code weft} command. Results go to stdout, and everything else to stderr. */
@Command(
    name = "weft",
    description = "Collective communication for the JVM.",
    synopsisSubcommandLabel = "COMMAND",
    versionProvider = Main.Version.class,
    exitCodeListHeading = "%nExit status:%n",
    exitCodeList = {
      "0:success",
      "1:the job failed or a fault was found",
      "2:bad usage or input, a failed write, or too little memory"
    })
public final class Main {
  private static final List<Subcommand> SUBCOMMANDS =
      List.of(
          new Subcommand[] {
            // One per line, in the order of the help.
            new Subcommand("run", RunCommand.class),
            new Subcommand("perf", PerfCommand.class),
            new Subcommand("status", StatusCommand.class),
            new Subcommand("trace", TraceCommand.class),
            new Subcommand("mesh", MeshCommand.class),
            new Subcommand("topology", TopologyCommand.class),
            new Subcommand("doctor", DoctorCommand.class),
          });

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  @Option(
      names = {"-V", "--version"},
      versionHelp = true,
      description = "Show the version.")
  boolean version;

  private Main() {}

  /** Runs a command and exits with its status. */
  public static void main(String[] args) {
    LastResort.install();
    if (args.length > 0 && (args[0].equals("run") || args[0].equals("perf"))) {
      LaunchPreloader.start();
    }
    System.exit(execute(StandardStreams.out(), StandardStreams.err(), args));
  }

  /** Runs a command on the given streams and returns its exit status. */
  public static int execute(PrintWriter out, PrintWriter err, String... args) {
    try {
      return commandLine(args).setOut(out).setErr(err).execute(args);
    } catch (RuntimeException | Error e) {
      return Errors.report(e, "weft", err);
    } finally {
      err.flush();
    }
  }

  /** The parser for these arguments. Reflecting on a command is slow, so it has no others. */
  static CommandLine commandLine(String... args) {
    List<Subcommand> wanted = SUBCOMMANDS;
    for (Subcommand subcommand : SUBCOMMANDS) {
      if (args.length > 0 && subcommand.name().equals(args[0])) {
        wanted = List.of(subcommand);
      }
    }
    CommandLine commandLine = new CommandLine(new Main());
    for (Subcommand subcommand : wanted) {
      commandLine.addSubcommand(subcommand.name(), subcommand.type());
    }
    ErrorHandlers errors = new ErrorHandlers();
    return commandLine
        .setExpandAtFiles(false)
        .setCaseInsensitiveEnumValuesAllowed(true)
        .setParameterExceptionHandler(errors)
        .setExecutionStrategy(errors);
  }

  private record Subcommand(String name, Class<?> type) {}

  static final class Version implements IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"weft " + (version == null ? "(unpackaged)" : version)};
    }
  }
}
