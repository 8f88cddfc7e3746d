package dev.weft.cli.launch;

import dev.weft.internal.config.JobSettings;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of a job for which the user starts one command on each host. */
final class NodeOptions {
  // They are text, so that a value that is no number is refused with the right form too.
  @Option(
      names = "--nnodes",
      paramLabel = "HOSTS",
      description =
          "The job has this many hosts, on each of which this command starts -np ranks. They meet"
              + " at WEFT_COORDINATOR.")
  private @Nullable String nodes;

  @Option(
      names = "--node-rank",
      paramLabel = "INDEX",
      description = "Which of the --nnodes hosts this is, from 0.")
  private @Nullable String nodeRank;

  boolean given() {
    return nodes != null || nodeRank != null;
  }

  /** The number of hosts, each of which has this many ranks. */
  int count(int ranksEach) {
    if (nodes == null) {
      if (nodeRank != null) {
        throw new IllegalArgumentException("--node-rank needs --nnodes, the number of hosts");
      }
      return 1;
    }
    int most = JobSettings.MOST_RANKS / ranksEach;
    int count = number(nodes);
    if (count < 1 || count > most) {
      throw new IllegalArgumentException(
          "--nnodes is \"" + nodes + "\"; give the number of hosts, from 1 to " + most);
    }
    return count;
  }

  /** This host's place among that many. */
  int index(int count) {
    String form = "give this host's number, from 0 to " + (count - 1);
    if (nodeRank == null) {
      if (count > 1) {
        throw new IllegalArgumentException("--nnodes needs --node-rank; " + form);
      }
      return 0;
    }
    int index = number(nodeRank);
    if (index < 0 || index >= count) {
      throw new IllegalArgumentException("--node-rank is \"" + nodeRank + "\"; " + form);
    }
    return index;
  }

  private static int number(String text) {
    return text.strip().matches("\\d{1,9}") ? Integer.parseInt(text.strip()) : -1;
  }
}
