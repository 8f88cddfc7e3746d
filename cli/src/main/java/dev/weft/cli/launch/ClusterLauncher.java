package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.console.Errors;
import dev.weft.cli.launch.AgentProtocol.Assignment;
import dev.weft.cli.launch.AgentProtocol.Ready;
import dev.weft.cli.launch.FailurePolicy.Decision;
import dev.weft.cli.launch.HostList.Allotment;
import dev.weft.cli.launch.HostSession.Closed;
import dev.weft.cli.launch.HostSession.Event;
import dev.weft.cli.launch.HostSession.Prepared;
import dev.weft.cli.launch.HostSession.RankExited;
import dev.weft.cli.launch.HostSession.RankRestarted;
import dev.weft.cli.launch.HostSession.WriteFailed;
import dev.weft.internal.config.JobSettings;
import dev.weft.internal.config.Settings;
import dev.weft.internal.text.MessageFormats;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a job on several hosts, through a {@link HostAgent} on each. No rank starts until every host
 * is ready, so a host that cannot take part costs the others nothing.
 */
final class ClusterLauncher {
  /** The time for an agent to hear the order to stop, end its ranks and pass their output on. */
  private static final Duration STOPPING = Duration.ofSeconds(10);

  private enum RankState {
    /** It has yet to be started, or a restart has been granted and not made. */
    TO_START,
    RUNNING,
    FINISHED,
    GONE
  }

  private final List<Allotment> allotments;
  private final int worldSize;
  private final @Nullable String coordinator;
  private final List<String> arguments;
  private final FailureLimits limits;
  private final FailurePolicy failures;
  private final String token = Launcher.newToken();
  private final String marker = "weft-" + UUID.randomUUID();
  private final JobSettings settings = new Settings(System.getenv()).job();
  private final Object output = new Object();
  private final LineSink out = new LineSink(new FileOutputStream(FileDescriptor.out), output);
  private final LineSink err = new LineSink(new FileOutputStream(FileDescriptor.err), output);
  private final List<HostSession> hosts = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final Semaphore closed = new Semaphore(0);
  private final RankState[] states;

  /** The new sessions with hosts that were lost, until their ranks are started. */
  private final Set<HostSession> returning = new HashSet<>();

  /** The coordinator's, once the ranks have been started. */
  private String address = "";

  private volatile boolean refused;
  private volatile boolean signalled;
  private boolean stopped;

  /**
   * Without a {@code coordinator}, the job meets at a free port of the first host.
   *
   * @param arguments the command's own, from the subcommand on
   */
  ClusterLauncher(
      List<Allotment> allotments,
      @Nullable String coordinator,
      List<String> arguments,
      FailureLimits limits) {
    this.allotments = allotments;
    this.coordinator = coordinator;
    this.arguments = arguments;
    this.limits = limits;
    failures = new FailurePolicy(limits, this::say, this::dismissWaiting);
    worldSize = allotments.stream().mapToInt(Allotment::ranks).sum();
    states = new RankState[worldSize];
    Arrays.fill(states, RankState.TO_START);
  }

  /**
   * Runs the job.
   *
   * @param input rank 0's stdin
   * @throws IOException if a host cannot start its ranks
   */
  JobOutcome run(InputStream input) throws IOException, InterruptedException {
    if (!allotments.stream().allMatch(Allotment::local) && !Executables.exists("ssh")) {
      throw new IOException(
          "other hosts are reached with ssh, which is not on the PATH; install OpenSSH's client,"
              + " or start this command on each host with --nnodes");
    }
    Thread onSignal = new Thread(this::stopOnSignal, "weft-stop");
    Runtime.getRuntime().addShutdownHook(onSignal);
    boolean succeeded;
    try {
      for (Allotment allotment : allotments) {
        connect(allotment);
      }
      start(awaitReady(), input);
      succeeded = supervise();
    } catch (IOException e) {
      if (!signalled) {
        throw e;
      }
      succeeded = false; // The host is not at fault for a connection that the signal closed.
    } finally {
      stop();
      Launcher.removeHook(onSignal);
    }
    return succeeded ? JobOutcome.SUCCEEDED : refused ? JobOutcome.REFUSED : JobOutcome.FAILED;
  }

  private synchronized HostSession connect(Allotment allotment) throws IOException {
    Assignment assignment =
        new Assignment(
            marker, allotment.firstRank(), allotment.ranks(), worldSize, settings.liveness());
    List<String> command = new ArrayList<>(arguments);
    command.add(1, AgentProtocol.OPTION + "=" + assignment.encode());
    String script = AgentScript.lines(command, token);
    if (stopped) {
      throw new IOException("the job is being ended");
    }
    HostSession host = new HostSession(allotment, assignment, err, this::note);
    hosts.add(host);
    host.open(script, out, () -> signalled);
    return host;
  }

  /** What is noted here counts even after the main thread has stopped reading events. */
  private void note(Event event) {
    if (event instanceof RankExited exit && exit.status() == Errors.TROUBLE) {
      refused = true;
    }
    events.add(event);
    if (event instanceof Closed) {
      closed.release();
    }
  }

  private List<Ready> awaitReady() throws IOException, InterruptedException {
    Map<HostSession, Ready> ready = new HashMap<>();
    long deadline = System.nanoTime() + settings.joinTimeout().toNanos();
    while (ready.size() < hosts.size()) {
      switch (events.poll(deadline - System.nanoTime(), TimeUnit.NANOSECONDS)) {
        case null -> {
          List<String> late =
              hosts.stream().filter(h -> !ready.containsKey(h)).map(HostSession::name).toList();
          throw new IOException(
              ("Weft did not start on " + String.join(", ", late) + " within ")
                  + MessageFormats.time(settings.joinTimeout())
                  + "; check that ssh logs in there without a question, or raise"
                  + " WEFT_JOIN_TIMEOUT");
        }
        case Prepared prepared -> ready.put(prepared.host(), prepared.ready());
        case Closed end -> throw new IOException(whyNotStarted(end));
        case WriteFailed lost -> throw Launcher.failure(lost.cause());
        case RankExited _, RankRestarted _ ->
            throw new IllegalStateException("a rank ran before it was started");
      }
    }
    return hosts.stream().map(ready::get).toList();
  }

  private static String whyNotStarted(Closed end) {
    HostEntry host = end.host().allotment().host();
    String login = (host.port() == 0 ? "" : "-p " + host.port() + " ") + host.destination();
    return switch (end.status()) {
      case HostSession.SSH_FAILED ->
          "ssh could not log in to " + host.name() + "; make 'ssh " + login + " true' work first";
      case AgentScript.NO_WEFT ->
          ("weft was not found on " + host.name() + "; install it there as " + AgentScript.WEFT)
              + (", or on the PATH that 'ssh " + login + " printenv PATH' shows");
      default ->
          ("the command ended on " + host.name() + " with status " + end.status())
              + " before it started a rank; mend what that host reported, and give every host the"
              + " program and the same release of Weft";
    };
  }

  private synchronized void start(List<Ready> ready, InputStream input) {
    address =
        coordinator != null
            ? coordinator
            : HostAddresses.ofCoordinator(allotments, ready) + ":" + ready.getFirst().port();
    hosts.forEach(this::startRanks);
    Daemons.start("weft-input", () -> hosts.getFirst().forward(input));
  }

  private boolean supervise() throws IOException, InterruptedException {
    for (int closes = 0; closes < hosts.size(); ) {
      Decision decision =
          switch (events.take()) {
            case WriteFailed lost -> throw Launcher.failure(lost.cause());
            case Prepared again -> resume(again.host());
            case RankExited exit -> decide(exit);
            case RankRestarted(int rank) -> {
              states[rank] = RankState.RUNNING;
              yield Decision.GO_ON;
            }
            case Closed end -> {
              closes++;
              yield decide(end);
            }
          };
      if (decision == Decision.END_JOB) {
        ProcessTree.await(trees(), Launcher.GRACE);
        return false;
      }
    }
    return failures.succeeded();
  }

  private Decision decide(RankExited exit) {
    String who = "rank " + exit.rank() + " on " + exit.host().name();
    Decision decision = failures.exited(exit.rank(), who, exit.status(), exit.standing());
    RankState ended = exit.status() == 0 ? RankState.FINISHED : RankState.GONE;
    states[exit.rank()] = decision == Decision.RESTART ? RankState.TO_START : ended;
    if (limits.restarts() > 0 && exit.status() != 0) {
      // The agent's other ranks get their time to report, so ending the job is a later order.
      Decision answer = decision == Decision.RESTART ? decision : Decision.GO_ON;
      exit.host().order(AgentProtocol.DECISION + " " + answer);
    }
    return decision;
  }

  /** The ranks that ran on a host have failed with it. */
  private Decision decide(Closed end) throws IOException {
    HostSession host = end.host();
    if (returning.remove(host)) {
      return failures.notReplaced(ranksOf(host, RankState.TO_START).size(), host.name());
    }
    String what =
        end.status() == HostSession.SSH_FAILED
            ? "the ssh session with " + host.name() + " was cut off"
            : "the launcher on " + host.name() + " exited with status " + end.status();
    if (end.status() != 0
        && !ranksOf(host, RankState.FINISHED).isEmpty()
        && ranksOf(host, RankState.RUNNING).isEmpty()) {
      say(what + ", so its output may be incomplete; ending the job");
      return Decision.END_JOB;
    }
    List<Integer> lost = ranksOf(host, RankState.RUNNING);
    if (!lost.isEmpty()) {
      Decision decision = failures.lost(lost, what + ", which ends " + MessageFormats.ranks(lost));
      if (decision == Decision.END_JOB) {
        return decision;
      }
      for (int rank : lost) {
        states[rank] = decision == Decision.RESTART ? RankState.TO_START : RankState.GONE;
      }
    }
    int toStart = ranksOf(host, RankState.TO_START).size();
    if (toStart > 0 && failures.hasFinished()) {
      return failures.notReplaced(toStart, host.name());
    } else if (toStart > 0) {
      returning.add(connect(host.allotment()));
    }
    return Decision.GO_ON;
  }

  /** Starts the ranks of a host that was lost, and has answered again. */
  private Decision resume(HostSession host) {
    if (failures.hasFinished()) {
      host.order(AgentProtocol.STOP);
    } else {
      returning.remove(host);
      startRanks(host);
      host.endInput();
    }
    return Decision.GO_ON;
  }

  private void startRanks(HostSession host) {
    List<Integer> ranks = ranksOf(host, RankState.TO_START);
    ranks.forEach(rank -> states[rank] = RankState.RUNNING);
    String list = ranks.stream().map(String::valueOf).collect(Collectors.joining(","));
    host.order(AgentProtocol.START + " " + list + " " + address);
  }

  private List<Integer> ranksOf(HostSession host, RankState state) {
    int first = host.allotment().firstRank();
    return IntStream.range(first, first + host.allotment().ranks())
        .filter(rank -> states[rank] == state)
        .boxed()
        .toList();
  }

  private void dismissWaiting() {
    hosts.forEach(host -> host.order(AgentProtocol.DISMISS));
    returning.forEach(host -> host.tree().process().toHandle().destroy());
  }

  private void say(String message) {
    try {
      if (!signalled) {
        err.write(this, ("weft: " + message + "\n").getBytes(UTF_8));
      }
    } catch (IOException e) {
      // With no stderr, the exit status must tell.
    }
  }

  private synchronized void stop() throws InterruptedException {
    if (stopped) {
      return;
    }
    stopped = true;
    if (!address.isEmpty()) {
      hosts.forEach(host -> host.order(signalled ? AgentProtocol.LEAVE : AgentProtocol.STOP));
      ProcessTree.await(trees(), signalled ? STOPPING.plus(limits.leaving()) : STOPPING);
    }
    // An agent that is still there ends its ranks when its stdin closes, or stays silent.
    ProcessTree.end(trees(), RankProcess.TERMINATION);
    closed.acquire(hosts.size());
  }

  private void stopOnSignal() {
    signalled = true;
    try {
      stop();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // The agents end the ranks when this JVM exits.
    }
  }

  private List<ProcessTree> trees() {
    return hosts.stream().map(HostSession::tree).toList();
  }
}
