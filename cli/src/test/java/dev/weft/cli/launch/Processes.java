package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/** Watches processes that are not this JVM's children. */
public final class Processes {
  private Processes() {}

  public static void awaitEnd(String pid) {
    long deadline = System.nanoTime() + Duration.ofMinutes(2).toNanos();
    while (isRunning(pid)) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("process " + pid + " is still running");
      }
      LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
    }
  }

  /** In a container whose first process reaps nothing, an orphan stays a zombie. */
  private static boolean isRunning(String pid) {
    try {
      return !Files.readString(Path.of("/proc", pid, "stat"), ISO_8859_1).contains(") Z ");
    } catch (IOException e) {
      return ProcessHandle.of(Long.parseLong(pid)).isPresent();
    }
  }
}
