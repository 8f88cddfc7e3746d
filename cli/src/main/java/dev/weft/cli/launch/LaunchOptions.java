package dev.weft.cli.launch;

import dev.weft.cli.console.Errors;
import dev.weft.cli.console.Warnings;
import dev.weft.internal.config.Variables;
import dev.weft.internal.rendezvous.OuterJob;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that starts ranks. */
public final class LaunchOptions {
  private static final int MOST_PROCESSES = 1024;

  @Option(
      names = {"-np", "--np"},
      paramLabel = "RANKS",
      description =
          "Start this many ranks on this host. Without it, this process is one rank of whatever"
              + " launched it, or a group of one.")
  private @Nullable Integer ranks;

  @Option(names = "--no-bind", description = "Do not bind ranks to cores.")
  private boolean noBind;

  @Option(
      names = "--jvm",
      paramLabel = "OPTION",
      description = "An option for each rank's JVM, such as --jvm=-Xmx8g. May be repeated.")
  private List<String> jvmOptions = new ArrayList<>();

  /** Whether this process starts the ranks, and is not one itself. */
  public boolean startsRanks() {
    return ranks != null;
  }

  /** The number of ranks that this process starts or is. */
  public int ranks() {
    if (ranks != null && (ranks < 1 || ranks > MOST_PROCESSES)) {
      throw new IllegalArgumentException(
          "-np is " + ranks + "; give a number of ranks from 1 to " + MOST_PROCESSES);
    }
    return ranks == null ? 1 : ranks;
  }

  public List<String> jvmOptions() {
    return jvmOptions;
  }

  /** For a command whose rank is this very JVM. */
  public void refuseJvmOptions() {
    if (!jvmOptions.isEmpty()) {
      throw new IllegalArgumentException("--jvm needs -np; without it, set JDK_JAVA_OPTIONS");
    }
  }

  /** Runs ranks whose exit statuses are those of the command, and returns the command's. */
  public int runOwnRanks(List<String> command, PrintWriter err)
      throws IOException, InterruptedException {
    Warnings.ofVariables(err);
    Launcher launcher = new Launcher(job(command, false, 0));
    if (launcher.run() == 0) {
      return 0;
    }
    // The peers of a rank that cannot do its work may be the first to exit.
    return launcher.anyRankExitedWith(Errors.TROUBLE) ? Errors.TROUBLE : Errors.FAULT;
  }

  /** The job to start, unless the environment says that another one is meant. */
  public LaunchSpec job(List<String> command, boolean tagOutput, int maxFailures) {
    String conflict = OuterJob.conflict(new Variables(System.getenv()), ranks());
    if (conflict != null) {
      throw new IllegalArgumentException(
          "-np starts a separate job on this host alone, but "
              + conflict
              + " describes another job. For one job, leave -np out and start this command once"
              + " for each rank, by a launcher or with its own WEFT_RANK. For a separate job, unset"
              + " the variable, or set WEFT_RANK=0 and WEFT_WORLD_SIZE=1");
    }
    return new LaunchSpec(command, ranks(), !noBind, tagOutput, maxFailures);
  }
}
