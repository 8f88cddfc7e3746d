package dev.weft.cli.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * Tells whether the JIT is at work. The JVM's own counters move only when a compilation ends, which
 * on a rank's single core can be long after it began, so this asks Linux about the threads.
 */
final class Jit {
  private static final Duration POLL = Duration.ofMillis(10);

  private Jit() {}

  /** Leaves the core to the compiler for at most {@code limit}, and tells whether it was busy. */
  static boolean awaitIdle(Duration limit) {
    long start = System.nanoTime();
    boolean wasBusy = false;
    while (isBusy() && System.nanoTime() - start < limit.toNanos()) {
      wasBusy = true;
      LockSupport.parkNanos(POLL.toNanos());
    }
    return wasBusy;
  }

  private static boolean isBusy() {
    File[] threads = new File("/proc/self/task").listFiles();
    if (threads == null) {
      return false;
    }
    for (File thread : threads) {
      try (InputStream in = new FileInputStream(new File(thread, "stat"))) {
        String stat = new String(in.readNBytes(64), ISO_8859_1);
        // The engine's warmer lives only while it has vector kernels to get compiled.
        if (stat.contains(" CompilerThre) R") || stat.contains("(weft-kernel-war)")) {
          return true;
        }
      } catch (IOException e) {
        // The thread has just ended.
      }
    }
    return false;
  }
}
