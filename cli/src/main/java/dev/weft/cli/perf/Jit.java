package dev.weft.cli.perf;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;

/**
 * Tells whether the JIT is at work. The JVM's own counters move only when a compilation ends, which
 * on a rank's single core can be long after it began, so this asks Linux about the threads.
 */
final class Jit {
  private Jit() {}

  static boolean isCompiling() {
    File[] threads = new File("/proc/self/task").listFiles();
    if (threads == null) {
      return false;
    }
    for (File thread : threads) {
      try (InputStream in = new FileInputStream(new File(thread, "stat"))) {
        String stat = new String(in.readNBytes(64), ISO_8859_1);
        if (stat.contains(" CompilerThre) R")) {
          return true;
        }
      } catch (IOException e) {
        // The thread has just ended.
      }
    }
    return false;
  }
}
