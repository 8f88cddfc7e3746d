package dev.weft.cli.launch;

import dev.weft.cli.console.Warnings;
import dev.weft.internal.rendezvous.JoinMark;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs the user's program when {@code -np} is not given. This process then stands for one rank of a
 * job that another launcher, such as {@code mpirun}, has started.
 */
public final class SoleRank {
  /** The start script says which streams go to one file: {@code stdout}, {@code both} or none. */
  private static final String IN_FILE = System.getProperty("weft.inFile", "");

  private final ProcessTree rank;
  private final JoinMark mark;
  private final Duration leaving;
  private final LinePump pump;
  private volatile @Nullable Throwable lost;
  private volatile boolean signalled;

  private SoleRank(ProcessBuilder builder, Duration leaving) throws IOException {
    this.leaving = leaving;
    mark = new JoinMark(builder.environment());
    rank = ProcessTree.startInThisGroup(builder, mark.path());
    LineSink out = new LineSink(new FileOutputStream(FileDescriptor.out), this);
    // The stream is empty if the rank has inherited stdout.
    pump =
        new LinePump(
            rank.process().getInputStream(),
            out,
            "",
            builder.redirectErrorStream(),
            this::outputLost);
  }

  /**
   * Returns the command's exit status.
   *
   * @param isJava whether it writes through {@code System.out}, which hides a full disk. What it
   *     writes to a file then passes through this process.
   * @param leaving see {@link FailureLimits#leaving}
   */
  public static int run(List<String> command, boolean isJava, Duration leaving)
      throws IOException, InterruptedException {
    ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
    if (isJava && !IN_FILE.isEmpty()) {
      builder.redirectOutput(Redirect.PIPE).redirectErrorStream(IN_FILE.equals("both"));
    }
    UserLocale.restore(builder);
    Warnings.markAsGiven(builder.environment());
    return new SoleRank(builder, leaving).await();
  }

  private int await() throws InterruptedException {
    pump.start();
    Thread onSignal = new Thread(this::stopOnSignal, "weft-stop");
    Runtime.getRuntime().addShutdownHook(onSignal);
    int status;
    try {
      status = rank.process().waitFor();
    } finally {
      rank.kill();
      pump.drain(() -> signalled);
      Launcher.removeHook(onSignal);
    }
    Throwable cause = lost;
    if (cause != null) {
      throw Launcher.failure(cause);
    }
    return status;
  }

  private void outputLost(Throwable cause) {
    lost = cause;
    end();
  }

  private void stopOnSignal() {
    signalled = true;
    end();
    try {
      pump.drain(() -> true);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void end() {
    try {
      RankProcess.end(
          List.of(new RankProcess(rank, mark)), signalled ? leaving : RankProcess.TERMINATION);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt(); // The signaller ends the rank when this JVM exits.
    }
  }
}
