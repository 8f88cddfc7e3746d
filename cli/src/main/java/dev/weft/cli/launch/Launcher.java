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
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/** Starts the ranks of a job on this host, passes their output on, and leaves none behind. */
public final class Launcher {
  /** After a failure, the time in which survivors can name the culprit and dump their recorders. */
  private static final Duration GRACE = Duration.ofSeconds(3);

  /** The time between TERM and KILL. */
  private static final Duration TERMINATION = Duration.ofSeconds(2);

  private final LaunchSpec job;
  private final LineSink out;
  private final LineSink err;
  private final List<ProcessTree> ranks = new CopyOnWriteArrayList<>();
  private final List<LinePump> pumps = new CopyOnWriteArrayList<>();
  private final BlockingQueue<Event> events = new LinkedBlockingQueue<>();
  private volatile boolean stopping;

  private sealed interface Event {}

  private record Exit(int rank, int status) implements Event {}

  private record OutputLost(Throwable cause) implements Event {}

  /** A launcher that writes to this process's stdout and stderr. */
  public Launcher(LaunchSpec job) {
    this(job, new FileOutputStream(FileDescriptor.out), new FileOutputStream(FileDescriptor.err));
  }

  /** A launcher that writes to the given streams. */
  public Launcher(LaunchSpec job, OutputStream out, OutputStream err) {
    this.job = job;
    Object lock = new Object();
    this.out = new LineSink(out, lock);
    this.err = new LineSink(err, lock);
  }

  /**
   * Runs the job, and returns 0 or the exit status of the rank whose failure ended it.
   *
   * @throws OutputLostException if the ranks' output cannot be passed on, which ends the job
   */
  public int run() throws IOException, InterruptedException {
    Thread onSignal = new Thread(this::stopOnSignal, "weft-stop");
    Runtime.getRuntime().addShutdownHook(onSignal);
    int status;
    try (CoordinatorPort port = new CoordinatorPort()) {
      start(port.address());
      status = supervise();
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

  private synchronized void start(String coordinator) throws IOException {
    byte[] secret = new byte[24];
    new SecureRandom().nextBytes(secret);
    List<String> cores =
        job.bind() && Executables.exists("taskset") ? Cores.shares(job.ranks()) : List.of();
    for (int rank = 0; rank < job.ranks() && !stopping; rank++) {
      List<String> command = new ArrayList<>(job.command());
      ProcessBuilder builder = new ProcessBuilder(command);
      Map<String, String> variables = builder.environment();
      variables.put("WEFT_RANK", Integer.toString(rank));
      variables.put("WEFT_WORLD_SIZE", Integer.toString(job.ranks()));
      variables.put("WEFT_COORDINATOR", coordinator);
      variables.put("WEFT_TOKEN", HexFormat.of().formatHex(secret));
      Warnings.markAsGiven(variables);
      UserLocale.restore(builder);
      if (!cores.isEmpty()) {
        command.addAll(0, List.of("taskset", "-c", cores.get(rank)));
      }
      builder.redirectInput(rank == 0 ? Redirect.INHERIT : Redirect.from(new File("/dev/null")));
      watch(rank, ProcessTree.start(builder));
    }
  }

  private void watch(int rank, ProcessTree tree) {
    ranks.add(tree);
    Process process = tree.process();
    String tag = job.tagOutput() ? "[" + rank + "] " : "";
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

  private int supervise() throws InterruptedException {
    int failures = 0;
    for (int running = ranks.size(); running > 0; running--) {
      switch (events.take()) {
        case OutputLost lost -> {
          throw failure(lost.cause());
        }
        case Exit exit -> {
          ranks.get(exit.rank()).kill();
          if (exit.status() != 0) {
            boolean fatal = ++failures > job.maxFailures();
            say(describe(exit) + (fatal ? "; ending the job" : "; the others go on"));
            if (fatal) {
              await(ranks, GRACE);
              return exit.status();
            }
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

  private static String describe(Exit exit) {
    String how =
        switch (exit.status() - 128) {
          case 6 -> " (SIGABRT)";
          case 9 -> " (SIGKILL, which the kernel also sends when memory runs out)";
          case 11 -> " (SIGSEGV)";
          case 15 -> " (SIGTERM)";
          default -> "";
        };
    return "rank " + exit.rank() + " exited with status " + exit.status() + how;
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

  private void stopOnSignal() {
    stopping = true;
    try {
      stop();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // The signallers end the ranks when this JVM exits.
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

  private static void await(List<ProcessTree> trees, Duration limit) throws InterruptedException {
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
