package dev.weft.internal.failure;

import dev.weft.internal.control.TestJobs;
import dev.weft.testsupport.ChildProcess;
import dev.weft.testsupport.ChildProcess.Outcome;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** Runs the system's own tools. */
final class Commands {
  private Commands() {}

  static void require(String... command) {
    Outcome result = run(List.of(command), Map.of());
    if (result.status() != 0) {
      throw new AssertionError(List.of(command) + " failed: " + result.output());
    }
  }

  /** A status of -1 means that the tool is not installed. */
  static Outcome run(List<String> command, Map<String, String> variables) {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().retainAll(List.of("PATH", "HOME"));
    builder.environment().putAll(variables);
    try (ChildProcess child = ChildProcess.start(builder)) {
      // The chaos run has no JUnit to limit the wait.
      return TestJobs.result(TestJobs.start(child::await));
    } catch (UncheckedIOException e) {
      return new Outcome(-1, e.toString(), "");
    }
  }
}
