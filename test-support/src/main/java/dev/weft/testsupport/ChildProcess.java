package dev.weft.testsupport;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A process with no input, whose output goes to files so that it never blocks on a full pipe. */
public final class ChildProcess implements AutoCloseable {
  /** How a process ended. The errors are empty if its builder merged them into the output. */
  public record Outcome(int status, String output, String errors) {
    /** Returns the output, after asserting that the process succeeded. */
    public String succeeded() {
      if (status != 0) {
        throw new AssertionError("exit status " + status + " after printing:\n" + output + errors);
      }
      return output;
    }
  }

  private final Path output = Files.createTempFile("weft-child", ".out");
  private final Path errors = Files.createTempFile("weft-child", ".err");
  private final Process process;

  private ChildProcess(ProcessBuilder builder) throws IOException {
    try {
      process = builder.redirectOutput(output.toFile()).redirectError(errors.toFile()).start();
    } catch (IOException e) {
      deleteFiles();
      throw e;
    }
    process.getOutputStream().close();
  }

  public static ChildProcess start(ProcessBuilder builder) {
    try {
      return new ChildProcess(builder);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Runs a process to its end. */
  public static Outcome run(ProcessBuilder builder) {
    try (ChildProcess child = start(builder)) {
      return child.await();
    }
  }

  /** Waits for the end. JUnit's time limit interrupts the wait, which then shows the output. */
  public Outcome await() {
    try {
      return new Outcome(process.waitFor(), read(output), read(errors));
    } catch (InterruptedException e) {
      String printed = read(output) + read(errors);
      Thread.currentThread().interrupt();
      throw new AssertionError("the process was still running after printing:\n" + printed, e);
    }
  }

  /** What the process has printed so far. */
  public String output() {
    return read(output);
  }

  /** Kills the process and its descendants, if they are still running. */
  @Override
  public void close() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.destroyForcibly();
    deleteFiles();
  }

  private void deleteFiles() {
    try {
      Files.delete(output);
      Files.delete(errors);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
