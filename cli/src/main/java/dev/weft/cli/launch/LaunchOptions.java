package dev.weft.cli.launch;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of every command that starts ranks. */
public final class LaunchOptions {
  private static final int MOST_RANKS = 1024;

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
    if (ranks != null && (ranks < 1 || ranks > MOST_RANKS)) {
      throw new IllegalArgumentException(
          "-np is " + ranks + "; give a number of ranks from 1 to " + MOST_RANKS);
    }
    return ranks == null ? 1 : ranks;
  }

  public List<String> jvmOptions() {
    return jvmOptions;
  }

  public Job job(List<String> command, boolean tagOutput, int maxFailures) {
    return new Job(command, ranks(), !noBind, tagOutput, maxFailures);
  }
}
