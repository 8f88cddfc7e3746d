package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.PATIENCE_SECONDS;
import static dev.weft.internal.control.TestJobs.await;

import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** The test's end of a {@link Puppet}. */
final class PuppetProcess implements AutoCloseable {
  static final String ANSWER = "puppet: ";

  private final Process process;
  private final BlockingQueue<String> answers = new LinkedBlockingQueue<>();
  private final BlockingQueue<String> otherOutput = new LinkedBlockingQueue<>();

  /** Starts a rank with only the given variables, behind a wrapper command if there is one. */
  PuppetProcess(List<String> wrapper, Map<String, String> variables) {
    this(variables, command(wrapper));
  }

  private PuppetProcess(Map<String, String> variables, List<String> command) {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().retainAll(List.of("PATH"));
    builder.environment().put("WEFT_TOKEN", "puppets");
    builder.environment().putAll(variables);
    try {
      process = builder.start();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Thread.ofPlatform().daemon().start(this::listen);
  }

  /** Starts another program that answers as a puppet does. */
  static PuppetProcess start(List<String> command, Map<String, String> variables) {
    return new PuppetProcess(variables, command);
  }

  private static List<String> command(List<String> wrapper) {
    List<String> java = ChildJvm.of(Puppet.class).flags("-Xmx256m").command();
    return Stream.concat(wrapper.stream(), java.stream()).toList();
  }

  private void listen() {
    try (var output = process.inputReader(StandardCharsets.UTF_8)) {
      for (String line = output.readLine(); line != null; line = output.readLine()) {
        // A JVM without heap may have left a line unfinished.
        int start = line.indexOf(ANSWER);
        if (start != 0) {
          otherOutput.add(start < 0 ? line : line.substring(0, start));
        }
        if (start >= 0) {
          answers.add(line.substring(start + ANSWER.length()));
        }
      }
    } catch (IOException e) {
      otherOutput.add(e.toString());
    }
    answers.add("ended " + otherOutput);
  }

  PuppetProcess tell(String command) {
    try {
      process.getOutputStream().write((command + "\n").getBytes(StandardCharsets.UTF_8));
      process.getOutputStream().flush();
    } catch (IOException e) {
      throw new UncheckedIOException("the rank has ended: " + otherOutput, e);
    }
    return this;
  }

  /** "ok" and a result, or an exception's name, culprits and message, or "ended". */
  String answer() {
    try {
      String answer = answers.poll(PATIENCE_SECONDS, TimeUnit.SECONDS);
      if (answer == null) {
        throw new AssertionError("the rank hangs; its output was " + otherOutput);
      }
      return answer;
    } catch (InterruptedException e) {
      throw new AssertionError("the rank had not answered; its output was " + otherOutput, e);
    }
  }

  /** What it has printed besides answers since the last call. */
  String output() {
    List<String> lines = new ArrayList<>();
    otherOutput.drainTo(lines);
    return String.join("\n", lines);
  }

  /** Its output, which ends with its threads' stacks. */
  String threadDump() {
    if (process.isAlive()) {
      signal("QUIT");
      await(
          "the stacks are printed",
          () ->
              !process.isAlive() || otherOutput.stream().anyMatch(l -> l.startsWith("JNI global")));
    }
    return output();
  }

  void kill() {
    process.toHandle().destroyForcibly();
    awaitEnd();
  }

  long pid() {
    return process.pid();
  }

  /** Sends SIGTERM, on which the JVM exits through its shutdown hooks. */
  void terminate() {
    signal("TERM");
    awaitEnd();
  }

  void awaitEnd() {
    await("the rank has ended", () -> !process.isAlive());
  }

  /** Returns once every thread has stopped. */
  void stop() {
    signal("STOP");
    await("the rank has stopped", this::isStopped);
  }

  void resume() {
    signal("CONT");
  }

  private void signal(String name) {
    Commands.require("sh", "-c", "kill -" + name + " " + process.pid());
  }

  private boolean isStopped() {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + process.pid() + "/task"))) {
      for (Path thread : threads.toList()) {
        String stat = Files.readString(thread.resolve("stat"));
        if (stat.charAt(stat.lastIndexOf(')') + 2) != 'T') {
          return false;
        }
      }
      return true;
    } catch (IOException | UncheckedIOException threadEnded) {
      return false;
    }
  }

  @Override
  public void close() {
    process.destroyForcibly();
    awaitEnd();
  }
}
