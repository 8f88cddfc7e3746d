package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.console.OutputLostException;
import dev.weft.cli.console.Warnings;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Starts the ranks of a job on this host, passes their output on, and leaves none behind. */
final class Launcher {
  /** After a failure, the time in which survivors can name the culprit and dump their recorders. */
  static final Duration GRACE = Duration.ofSeconds(3);

  /** The time between TERM and KILL, in which ranks write their dumps. */
  private static final Duration TERMINATION = Duration.ofSeconds(5);

  private final LaunchSpec job;
  private final LineSink out;
  private final LineSink err;
  private final List<ProcessTree> ranks = new CopyOnWriteArrayList<>();
  private final List<LinePump> pumps = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private volatile boolean stopping;
  private boolean ended;

  /** Hears of each rank's exit. */
  interface ExitPolicy {
    boolean endsJob(int worldRank, int status);
  }

  private sealed interface Event {}

  private record Exit(int rank, int status) implements Event {}

  private record OutputLost(Throwable cause) implements Event {}

  /** A launcher that writes to this process's stdout and stderr. */
  Launcher(LaunchSpec job) {
    this(job, new FileOutputStream(FileDescriptor.out), new FileOutputStream(FileDescriptor.err));
  }

  /** A launcher that writes to the given streams. */
  Launcher(LaunchSpec job, OutputStream out, OutputStream err) {
    this(job, new LineSink(out, job), new LineSink(err, job));
  }

  Launcher(LaunchSpec job, LineSink out, LineSink err) {
    this.job = job;
    this.out = out;
    this.err = err;
  }

  /**
   * Runs the job, and returns 0 or the exit status of the rank whose failure ended it.
   *
   * @throws OutputLostException if the ranks' output cannot be passed on, which ends the job
   */
  int run() throws IOException, InterruptedException {
    FailureCount failures = new FailureCount(job.maxFailures(), this::say);
    int outcome = run((rank, status) -> failures.exited("rank " + rank, status), null);
    // With none of its own ranks left, a host cannot tell whether the job went on elsewhere.
    boolean noneLeft = outcome == 0 && !ranks.isEmpty() && !anyRankExitedWith(0);
    return noneLeft ? ranks.getLast().process().exitValue() : outcome;
  }

  /** With a {@code feeder}, rank 0's stdin is a pipe that it is given, and not this process's. */
  int run(ExitPolicy policy, @Nullable Consumer<OutputStream> feeder)
      throws IOException, InterruptedException {
    Thread onSignal = new Thread(this::abandon, "weft-stop");
    Runtime.getRuntime().addShutdownHook(onSignal);
    int status;
    String meeting = job.placement().coordinator();
    try (CoordinatorPort port = meeting == null ? CoordinatorPort.onLoopback() : null) {
      // A token made here would be unknown to the other hosts, so they all keep the user's.
      start(
          port == null
              ? Map.of("WEFT_COORDINATOR", Objects.requireNonNull(meeting))
              : Map.of("WEFT_COORDINATOR", "127.0.0.1:" + port.number(), "WEFT_TOKEN", newToken()),
          feeder);
      status = supervise(policy);
    } finally {
      stop();
      removeHook(onSignal);
    }
    for (Event late : events) {
      if (status == 0 && late instanceof OutputLost lost) {
        throw failure(lost.cause());
      }
    }
    return status;
  }

  /** Whether a rank of the job, which has been run, had this exit status. */
  boolean anyRankExitedWith(int status) {
    return ranks.stream().anyMatch(rank -> rank.process().exitValue() == status);
  }

  /** Ends the ranks from another thread. Their output is still passed on. */
  synchronized void endRanks() throws InterruptedException {
    ended = true;
    end(ranks);
  }

  /** Ends the ranks from another thread, when nobody may be reading their output. */
  void abandon() {
    stopping = true;
    try {
      stop();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // The signallers end the ranks when this JVM exits.
    }
  }

  static String newToken() {
    byte[] secret = new byte[24];
    new SecureRandom().nextBytes(secret);
    return HexFormat.of().formatHex(secret);
  }

  private synchronized void start(
      Map<String, String> settings, @Nullable Consumer<OutputStream> feeder) throws IOException {
    List<String> cores =
        job.bind() && Executables.exists("taskset") ? Cores.shares(job.ranks()) : List.of();
    for (int rank = 0; rank < job.ranks() && !stopping && !ended; rank++) {
      int worldRank = worldRank(rank);
      List<String> command = new ArrayList<>(job.command());
      ProcessBuilder builder = new ProcessBuilder(command);
      Map<String, String> variables = builder.environment();
      variables.put("WEFT_RANK", Integer.toString(worldRank));
      variables.put("WEFT_WORLD_SIZE", Integer.toString(job.placement().worldSize()));
      variables.putAll(settings);
      Warnings.markAsGiven(variables);
      UserLocale.restore(builder);
      if (!cores.isEmpty()) {
        command.addAll(0, List.of("taskset", "-c", cores.get(rank)));
      }
      Redirect input = feeder == null ? Redirect.INHERIT : Redirect.PIPE;
      builder.redirectInput(worldRank == 0 ? input : Redirect.from(new File("/dev/null")));
      ProcessTree tree = ProcessTree.start(builder);
      watch(rank, tree);
      if (worldRank == 0 && feeder != null) {
        feeder.accept(tree.process().getOutputStream());
      }
    }
  }

  private int worldRank(int rank) {
    return job.placement().firstRank() + rank;
  }

  private void watch(int rank, ProcessTree tree) {
    ranks.add(tree);
    Process process = tree.process();
    String tag = job.tagOutput() ? "[" + worldRank(rank) + "] " : "";
    List<LinePump> both =
        List.of(
            new LinePump(process.getInputStream(), out, tag, false, this::outputLost),
            new LinePump(process.getErrorStream(), err, tag, true, this::outputLost));
    pumps.addAll(both);
    both.forEach(LinePump::start);
    var unused = process.onExit().thenRun(() -> events.add(new Exit(rank, process.exitValue())));
  }

  private void outputLost(Throwable cause) {
    events.add(new OutputLost(cause));
  }

  private int supervise(ExitPolicy policy) throws InterruptedException {
    for (int running = ranks.size(); running > 0; running--) {
      switch (events.take()) {
        case OutputLost lost -> {
          throw failure(lost.cause());
        }
        case Exit exit -> {
          ranks.get(exit.rank()).kill();
          if (policy.endsJob(worldRank(exit.rank()), exit.status())) {
            await(ranks, GRACE);
            return exit.status();
          }
        }
      }
    }
    return 0;
  }

  static RuntimeException failure(Throwable lost) {
    String what = "cannot pass the ranks' output on";
    return lost instanceof IOException cause
        ? new OutputLostException(what, cause)
        : new RuntimeException(what, lost);
  }

  private void say(String message) {
    try {
      if (!stopping) {
        err.write(this, ("weft: " + message + "\n").getBytes(UTF_8));
      }
    } catch (IOException e) {
      // With no stderr, the exit status must tell.
    }
  }

  private synchronized void stop() throws InterruptedException {
    end(ranks);
    for (LinePump pump : pumps) {
      pump.drain(() -> stopping);
    }
  }

  static void end(List<ProcessTree> trees) throws InterruptedException {
    for (ProcessTree tree : trees) {
      if (tree.process().isAlive()) {
        tree.terminate();
      }
    }
    await(trees, TERMINATION);
    for (ProcessTree tree : trees) {
      tree.kill();
    }
  }

  static void await(List<ProcessTree> trees, Duration limit) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    for (ProcessTree tree : trees) {
      tree.process().waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    }
  }

  static void removeHook(Thread hook) throws InterruptedException {
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException shuttingDown) {
      hook.join(); // The signal decides the exit status.
    }
  }
}
