package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weft.cli.console.OutputLostException;
import dev.weft.cli.console.Warnings;
import dev.weft.cli.launch.FailurePolicy.Decision;
import dev.weft.internal.rendezvous.JoinMark;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** Starts the ranks of a job on this host, passes their output on, and leaves none behind. */
final class Launcher {
  /** After a failure, the time in which survivors can name the culprit and dump their recorders. */
  static final Duration GRACE = Duration.ofSeconds(3);

  private final LaunchSpec job;
  private final LineSink out;
  private final LineSink err;
  private final List<RankProcess> ranks = new CopyOnWriteArrayList<>();
  private final List<LinePump> pumps = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private final Map<Integer, RankProcess> replacements = new HashMap<>();
  private final CountDownLatch supervised = new CountDownLatch(1);

  /** Held while a rank is started, so that none starts after the ranks were told to end. */
  private final Object starting = new Object();

  private volatile boolean stopping;
  private volatile boolean ended;
  private Map<String, String> meeting = Map.of();
  private List<String> cores = List.of();
  private int running;

  /** Hears of each rank's exit. */
  interface ExitPolicy {
    Decision decide(int worldRank, int status, JoinMark.Standing standing)
        throws InterruptedException;

    /** Hears that a restart was made, which it is not once this launcher is being ended. */
    default void restarted(int worldRank) {}
  }

  private sealed interface Event {}

  private record Exit(int rank, RankProcess process) implements Event {}

  private record Finished() implements Event {}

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
   * Runs the job, and returns 0 if it succeeds. A failure that ends it gives that rank's status.
   *
   * @throws OutputLostException if the ranks' output cannot be passed on, which ends the job
   */
  int run() throws IOException, InterruptedException {
    FailurePolicy failures = new FailurePolicy(job.limits(), this::say, this::dismissWaiting);
    ExitPolicy policy =
        (rank, status, standing) -> {
          Decision decision = failures.exited(rank, "rank " + rank, status, standing);
          return decision == Decision.GO_ON && !failures.hasFinished() && isStranded()
              ? failures.stranded()
              : decision;
        };
    int outcome = run(policy, _ -> true, null);
    // With none of its own ranks left, a host cannot tell whether the job went on elsewhere.
    return outcome == 0 && !ranks.isEmpty() && !failures.succeeded()
        ? Math.max(1, ranks.getLast().process().exitValue())
        : outcome;
  }

  /**
   * Runs those of this host's ranks that are {@code wanted}, by their world ranks. With a {@code
   * feeder}, rank 0's stdin is a pipe that it is given, and not this process's.
   */
  int run(ExitPolicy policy, IntPredicate wanted, @Nullable Consumer<OutputStream> feeder)
      throws IOException, InterruptedException {
    Thread onSignal = new Thread(this::abandon, "weft-stop");
    Runtime.getRuntime().addShutdownHook(onSignal);
    int status;
    String coordinator = job.placement().coordinator();
    try (CoordinatorPort port = coordinator == null ? CoordinatorPort.onLoopback() : null) {
      // A token made here would be unknown to the other hosts, so they all keep the user's.
      meeting =
          port == null
              ? Map.of("WEFT_COORDINATOR", Objects.requireNonNull(coordinator))
              : Map.of("WEFT_COORDINATOR", "127.0.0.1:" + port.number(), "WEFT_TOKEN", newToken());
      startAll(wanted, feeder);
      status = supervise(policy);
    } finally {
      supervised.countDown();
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

  /** Ends the replacements that wait for an elastic job that has finished. For any thread. */
  void dismissWaiting() {
    events.add(new Finished());
  }

  /** Ends the ranks from another thread. Their output is still passed on. */
  synchronized void endRanks(boolean mayFinishStep) throws InterruptedException {
    synchronized (starting) {
      ended = true;
    }
    RankProcess.end(ranks, mayFinishStep ? job.limits().leaving() : RankProcess.TERMINATION);
  }

  /** Ends the ranks from another thread, when nobody may be reading their output. */
  void abandon() {
    stopping = true;
    try {
      stop();
      // An agent has yet to report how its ranks ended, and the JVM halts when this returns.
      var unused = supervised.await(GRACE.toMillis(), TimeUnit.MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // The signallers end the ranks when this JVM exits.
    }
  }

  static String newToken() {
    byte[] secret = new byte[24];
    new SecureRandom().nextBytes(secret);
    return HexFormat.of().formatHex(secret);
  }

  private void startAll(IntPredicate wanted, @Nullable Consumer<OutputStream> feeder)
      throws IOException {
    cores = job.bind() && Executables.exists("taskset") ? Cores.shares(job.ranks()) : List.of();
    for (int rank = 0; rank < job.ranks(); rank++) {
      if (wanted.test(worldRank(rank))) {
        startUnlessEnded(rank, feeder);
      }
    }
  }

  private boolean startUnlessEnded(int rank, @Nullable Consumer<OutputStream> feeder)
      throws IOException {
    synchronized (starting) {
      boolean starts = !stopping && !ended;
      if (starts) {
        start(rank, feeder);
      }
      return starts;
    }
  }

  private void start(int rank, @Nullable Consumer<OutputStream> feeder) throws IOException {
    int worldRank = worldRank(rank);
    List<String> command = new ArrayList<>(job.command());
    ProcessBuilder builder = new ProcessBuilder(command);
    Map<String, String> variables = builder.environment();
    variables.put("WEFT_RANK", Integer.toString(worldRank));
    variables.put("WEFT_WORLD_SIZE", Integer.toString(job.placement().worldSize()));
    variables.putAll(meeting);
    JoinMark mark = new JoinMark(variables);
    Warnings.markAsGiven(variables);
    UserLocale.restore(builder);
    if (!cores.isEmpty()) {
      command.addAll(0, List.of("taskset", "-c", cores.get(rank)));
    }
    // What a rank had read of stdin is gone, so its replacement gets none.
    boolean reads = worldRank == 0 && ranks.isEmpty();
    Redirect input = feeder == null ? Redirect.INHERIT : Redirect.PIPE;
    builder.redirectInput(reads ? input : Redirect.from(new File("/dev/null")));
    RankProcess started = new RankProcess(ProcessTree.start(builder, mark.path()), mark);
    watch(rank, started);
    if (reads && feeder != null) {
      feeder.accept(started.process().getOutputStream());
    }
  }

  private int worldRank(int rank) {
    return job.placement().firstRank() + rank;
  }

  private void watch(int rank, RankProcess started) {
    ranks.add(started);
    running++;
    Process process = started.process();
    String tag = job.tagOutput() ? "[" + worldRank(rank) + "] " : "";
    List<LinePump> both =
        List.of(
            new LinePump(process.getInputStream(), out, tag, false, this::outputLost),
            new LinePump(process.getErrorStream(), err, tag, true, this::outputLost));
    pumps.addAll(both);
    both.forEach(LinePump::start);
    var unused = process.onExit().thenRun(() -> events.add(new Exit(rank, started)));
  }

  private void outputLost(Throwable cause) {
    events.add(new OutputLost(cause));
  }

  private int supervise(ExitPolicy policy) throws IOException, InterruptedException {
    while (running > 0) {
      switch (events.take()) {
        case OutputLost lost -> {
          throw failure(lost.cause());
        }
        case Finished _ -> {
          for (RankProcess rank : ranks) {
            if (rank.isOutside()) {
              rank.kill();
            }
          }
        }
        case Exit(int rank, RankProcess gone) -> {
          running--;
          gone.kill();
          int status = gone.process().exitValue();
          Decision decision = policy.decide(worldRank(rank), status, gone.standing());
          if (decision == Decision.RESTART && startUnlessEnded(rank, null)) {
            replacements.put(rank, ranks.getLast());
            policy.restarted(worldRank(rank));
          } else if (decision == Decision.END_JOB) {
            ProcessTree.await(RankProcess.trees(ranks), GRACE);
            return status;
          }
        }
      }
    }
    return 0;
  }

  /**
   * Whether this host has the whole job, and nothing runs but replacements that have not joined.
   */
  private boolean isStranded() {
    return job.placement().coordinator() == null
        && running > 0
        && replacements.values().stream().filter(RankProcess::isOutside).count() == running;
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
    endRanks(stopping);
    for (LinePump pump : pumps) {
      pump.drain(() -> stopping);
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
