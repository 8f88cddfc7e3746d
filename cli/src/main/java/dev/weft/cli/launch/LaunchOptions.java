package dev.weft.cli.launch;

import dev.weft.cli.console.Errors;
import dev.weft.cli.console.Warnings;
import dev.weft.cli.launch.AgentProtocol.Assignment;
import dev.weft.cli.launch.HostList.Allotment;
import dev.weft.internal.config.Variables;
import dev.weft.internal.rendezvous.OuterJob;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every command that starts ranks, and the launcher that they choose. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
public final class LaunchOptions {
  @Spec(Spec.Target.MIXEE)
  private CommandSpec spec;

  @Option(
      names = {"-np", "--np"},
      paramLabel = "RANKS",
      description =
          "Start this many ranks on this host, or with --hosts or --hostfile on all hosts together."
              + " With none of the three, this process is one rank of whatever launched it, or a"
              + " group of one.")
  private @Nullable Integer ranks;

  @Option(
      names = "--hosts",
      paramLabel = "LIST",
      description = "Start the ranks on these hosts through ssh, as in a,b or me@a:4,me@b:4.")
  private @Nullable String hosts;

  @Option(
      names = "--hostfile",
      paramLabel = "FILE",
      description = "The same for the hosts in a file of Open MPI's form, as in: a slots=4")
  private @Nullable Path hostFile;

  @Mixin private NodeOptions nodes;

  @Option(names = "--no-bind", description = "Do not bind ranks to cores.")
  private boolean noBind;

  @Option(
      names = "--jvm",
      paramLabel = "OPTION",
      description = "An option for each rank's JVM, such as --jvm=-Xmx8g. May be repeated.")
  private List<String> jvmOptions = new ArrayList<>();

  @Option(names = AgentProtocol.OPTION, hidden = true)
  private @Nullable String assignment;

  /** The host file may be a pipe, so it is read once. */
  private @Nullable List<Allotment> allotments;

  /** Whether this process starts the ranks, and is not one itself. */
  public boolean startsRanks() {
    return ranks != null || namesHosts() || nodes.given();
  }

  /** Whether the job's hosts are listed. It is also true in the command's copy on each of them. */
  public boolean namesHosts() {
    return hosts != null || hostFile != null;
  }

  /** Whether this process only starts a copy of the command on each listed host. */
  public boolean startsHosts() {
    return namesHosts() && assignment == null;
  }

  /** The files that these options name for the command to read. */
  public List<Path> inputFiles() {
    return hostFile == null ? List.of() : List.of(hostFile);
  }

  /** The number of ranks that this process itself starts or is. */
  public int localRanks() {
    if (assignment != null) {
      return Assignment.decode(assignment).ranks();
    }
    if (namesHosts()) {
      return 0;
    }
    if (ranks == null && nodes.given()) {
      throw new IllegalArgumentException(
          "--nnodes and --node-rank need -np, the number of ranks on each host");
    }
    if (ranks != null && (ranks < 1 || ranks > HostEntry.MOST_RANKS)) {
      throw new IllegalArgumentException(
          "-np is " + ranks + "; give a number of ranks from 1 to " + HostEntry.MOST_RANKS);
    }
    return ranks == null ? 1 : ranks;
  }

  /** The number of ranks on all hosts of the job that this process starts, or else 1. */
  public int worldSize() throws IOException {
    if (assignment != null) {
      return Assignment.decode(assignment).worldSize();
    }
    return namesHosts()
        ? allotments().stream().mapToInt(Allotment::ranks).sum()
        : localRanks() * nodes.count(localRanks());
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
    JobOutcome outcome =
        startsHosts()
            ? onHosts(InputStream.nullInputStream(), FailureLimits.NONE)
            : onThisHost(command, false, FailureLimits.NONE);
    return outcome.ofOwnRanks;
  }

  /** Runs the user's program as this host's ranks, and returns the command's exit status. */
  public int runProgram(List<String> command, boolean tagOutput, FailureLimits limits)
      throws IOException, InterruptedException {
    return onThisHost(command, tagOutput, limits).ofProgram;
  }

  /** Has each listed host run the user's program, and returns the command's exit status. */
  public int runProgramOnHosts(FailureLimits limits) throws IOException, InterruptedException {
    // Reading a terminal would take the answers to ssh's questions, and stop a background job.
    boolean typed = Boolean.getBoolean("weft.terminalInput");
    return onHosts(typed ? InputStream.nullInputStream() : System.in, limits).ofProgram;
  }

  private JobOutcome onThisHost(List<String> command, boolean tagOutput, FailureLimits limits)
      throws IOException, InterruptedException {
    if (assignment != null) {
      new HostAgent(Assignment.decode(assignment), limits).run(command, !noBind, tagOutput);
      return JobOutcome.SUCCEEDED;
    }
    Launcher launcher =
        new Launcher(
            new LaunchSpec(command, localRanks(), placement(), !noBind, tagOutput, limits));
    if (launcher.run() == 0) {
      return JobOutcome.SUCCEEDED;
    }
    // The peers of a rank that cannot do its work may be the first to exit.
    return launcher.anyRankExitedWith(Errors.TROUBLE) ? JobOutcome.REFUSED : JobOutcome.FAILED;
  }

  private JobOutcome onHosts(InputStream input, FailureLimits limits)
      throws IOException, InterruptedException {
    Variables variables = new Variables(System.getenv());
    String conflict = OuterJob.conflictAcrossHosts(variables, worldSize(), 1);
    if (conflict != null) {
      throw new IllegalArgumentException(
          (hosts != null ? "--hosts" : "--hostfile")
              + (" starts a whole job, but " + conflict + " describes another. Start this command")
              + " once, outside that job, or set WEFT_RANK=0 and WEFT_WORLD_SIZE=1");
    }
    List<String> arguments = spec.root().commandLine().getParseResult().originalArgs();
    return new ClusterLauncher(allotments(), OuterJob.coordinator(variables), arguments, limits)
        .run(input);
  }

  private List<Allotment> allotments() throws IOException {
    if (allotments == null) {
      if (nodes.given() || (hosts != null && hostFile != null)) {
        throw new IllegalArgumentException(
            "give only one of --hosts, --hostfile, and --nnodes with --node-rank");
      }
      List<HostEntry> listed =
          hosts != null ? HostList.parse(hosts) : HostFile.read(Objects.requireNonNull(hostFile));
      allotments = HostList.deal(listed, ranks, HostAddresses::isThisHost);
    }
    return allotments;
  }

  /** This host's place in the job, unless the environment says that another job is meant. */
  private Placement placement() {
    Variables variables = new Variables(System.getenv());
    int each = localRanks();
    if (!nodes.given()) {
      String conflict = OuterJob.conflict(variables, each);
      if (conflict != null) {
        throw new IllegalArgumentException(
            ("-np starts a separate job on this host alone, but " + conflict)
                + " describes another job. For one job, add --nnodes and --node-rank, or leave -np"
                + " out and start this command once for each rank. For a separate job, unset the"
                + " variable, or set WEFT_RANK=0 and WEFT_WORLD_SIZE=1");
      }
      return Placement.alone(each);
    }
    int count = nodes.count(each);
    int index = nodes.index(count);
    String conflict = OuterJob.conflictAcrossHosts(variables, count * each, count);
    if (conflict != null) {
      throw new IllegalArgumentException(
          ("--nnodes " + count + " -np " + each + " makes a job of " + count * each + " ranks")
              + (", but " + conflict + " describes another job. Start this command once on each")
              + " host, and unset the variable if no launcher set it");
    }
    String coordinator = OuterJob.coordinator(variables);
    if (coordinator == null && count > 1) {
      throw new IllegalArgumentException(
          "--nnodes needs WEFT_COORDINATOR; set it on every host to the host with --node-rank 0"
              + " and a free port there, as host:port");
    }
    return new Placement(index * each, count * each, coordinator);
  }
}
