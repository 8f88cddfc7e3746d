package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.weft.internal.config.KnownVariables;
import dev.weft.internal.rendezvous.JoinMark;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ProcessBuilder.Redirect;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * A rank's process and all the processes that it starts.
 *
 * <p>The rank leads a process group, which also holds children whose parent has died. Java cannot
 * signal a group, so a small shell, the signaller, does that: it passes on each signal named on its
 * stdin, and sends KILL when stdin closes. The kernel closes it if the launcher itself is killed.
 *
 * <p>The signaller also tells the descendants that may have left the group, and does so after the
 * rank. Otherwise a script that waits for its child could end before its own signal arrives.
 *
 * <p>A launcher may be killed after it has started a rank, and before it has told the signaller the
 * rank's id. The signaller then finds the rank by the random name of its {@link JoinMark}, which is
 * in the rank's environment. It looks twice, since the rank may not have been executed yet.
 */
public final class ProcessTree {
  private static final String SIGNALLER =
      """
      trap '' HUP INT TERM
      send() { kill -s "$1" -- "-$2" || kill -s "$1" "$2"; }
      if read -r rank; then
        while read -r signal others; do
          send "$signal" "$rank"
          for other in $others; do kill -s "$signal" "$other"; done
        done
        send KILL "$rank"
      elif [ -n "$1" ]; then
        for pause in 0 2; do
          sleep $pause
          for rank in $(grep -lzxF -- "%s=$1" /proc/[0-9]*/environ | cut -d/ -f3); do
            send KILL "$rank"
          done
        done
      fi
      [ ! -e "$1" ] || rm -f -- "$1"
      """
          .formatted(KnownVariables.JOIN_MARK);

  /** What runs a command in a session of its own. macOS has no setsid, but it has Perl. */
  private static final List<String> NEW_SESSION =
      Executables.exists("setsid")
          ? List.of("setsid")
          : List.of("perl", "-MPOSIX", "-e", "setsid; exec { $ARGV[0] } @ARGV; die $!", "--");

  private final Process process;
  private final Process signaller;

  private ProcessTree(Process process, Process signaller) {
    this.process = process;
    this.signaller = signaller;
  }

  /** The {@code mark} is a rank's file, which is deleted when the tree is killed, or is empty. */
  public static ProcessTree start(ProcessBuilder builder, String mark) throws IOException {
    return startInThisGroup(builder.command(inOwnGroup(builder.command())), mark);
  }

  /** For a launcher above this one, which signals the group that it made. */
  static ProcessTree startInThisGroup(ProcessBuilder builder, String mark) throws IOException {
    // It comes first, because a launcher that is killed while starting it would leave the rank.
    Process signaller =
        new ProcessBuilder(inOwnGroup(List.of("/bin/sh", "-c", SIGNALLER, "weft-keeper", mark)))
            .redirectOutput(Redirect.DISCARD)
            .redirectError(Redirect.DISCARD)
            .start();
    Process process = null;
    try {
      process = builder.start();
      OutputStream signals = signaller.getOutputStream();
      signals.write(Long.toString(process.pid()).getBytes(US_ASCII));
      signals.write('\n');
      signals.flush();
      return new ProcessTree(process, signaller);
    } catch (IOException e) {
      signaller.destroyForcibly();
      if (process != null) {
        process.destroyForcibly();
      }
      throw e;
    }
  }

  /** Asks the trees to end, and kills what is left of them after the limit. */
  public static void end(List<ProcessTree> trees, Duration limit) throws InterruptedException {
    terminate(trees, limit);
    for (ProcessTree tree : trees) {
      tree.kill();
    }
  }

  /** Asks the trees to end, and waits for them up to the limit. */
  static void terminate(List<ProcessTree> trees, Duration limit) throws InterruptedException {
    for (ProcessTree tree : trees) {
      if (tree.process.isAlive()) {
        tree.terminate();
      }
    }
    await(trees, limit);
  }

  static void await(List<ProcessTree> trees, Duration limit) throws InterruptedException {
    long deadline = System.nanoTime() + limit.toNanos();
    for (ProcessTree tree : trees) {
      tree.process.waitFor(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
    }
  }

  public Process process() {
    return process;
  }

  /** Asks every process to end. */
  private synchronized void terminate() {
    // These may have left the group, or a launcher above this one made it.
    List<ProcessHandle> descendants = descendants();
    StringBuilder order = new StringBuilder("TERM");
    descendants.forEach(descendant -> order.append(' ').append(descendant.pid()));
    try {
      OutputStream signals = signaller.getOutputStream();
      signals.write(order.append('\n').toString().getBytes(US_ASCII));
      signals.flush();
    } catch (IOException e) {
      process.toHandle().destroy();
      descendants.forEach(ProcessHandle::destroy);
    }
  }

  /** Kills whatever is left, and waits for the rank. Output already written stays readable. */
  synchronized void kill() throws InterruptedException {
    descendants().forEach(ProcessHandle::destroyForcibly);
    process.toHandle().destroyForcibly();
    try {
      signaller.getOutputStream().close();
    } catch (IOException e) {
      // The signaller is gone already, so there is nobody to tell.
    }
    signaller.waitFor();
    process.waitFor();
  }

  private List<ProcessHandle> descendants() {
    return process.isAlive() ? process.descendants().toList() : List.of();
  }

  private static List<String> inOwnGroup(List<String> command) {
    List<String> wrapped = new ArrayList<>(NEW_SESSION);
    wrapped.addAll(command);
    return wrapped;
  }
}
