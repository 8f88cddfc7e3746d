package dev.weft.internal.failure;

import dev.weft.internal.control.TestJobs;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;

/** Runs the system's own tools. */
final class Commands {
  /** A status of -1 means that the tool is not installed. */
  record Result(int status, String output) {}

  private Commands() {}

  static void require(String... command) {
    Result result = run(List.of(command), Map.of());
    if (result.status() != 0) {
      throw new AssertionError(List.of(command) + " failed: " + result.output());
    }
  }

  static Result run(List<String> command, Map<String, String> variables) {
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().keySet().retainAll(List.of("PATH", "HOME"));
    builder.environment().putAll(variables);
    Process process;
    try {
      process = builder.start();
      process.getOutputStream().close();
    } catch (IOException e) {
      return new Result(-1, e.toString());
    }
    try {
      return TestJobs.result(
          TestJobs.start(
              () -> {
                byte[] output = process.getInputStream().readAllBytes();
                return new Result(process.waitFor(), new String(output, StandardCharsets.UTF_8));
              }));
    } finally {
      if (process.isAlive()) {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
      }
    }
  }
}
