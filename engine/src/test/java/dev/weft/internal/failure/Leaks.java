package dev.weft.internal.failure;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What this process still holds of Weft's, once all its groups are closed. */
final class Leaks {
  private static final long LONGEST_WAIT_NANOS = 30_000_000_000L;

  /** The JDK opens these as it needs them, and keeps them. */
  private static final String THE_JDKS = ".*(\\.jar|/lib/modules|/dev/u?random|/proc/\\d+/fd)";

  /** The standard streams, and what else the process has inherited. */
  private final List<String> atStart = descriptors();

  /** Threads, mappings and descriptors that do not go away. */
  List<String> find() throws IOException, InterruptedException {
    long start = System.nanoTime();
    List<String> held = held();
    for (long millis = 1;
        !held.isEmpty() && System.nanoTime() - start < LONGEST_WAIT_NANOS;
        millis++) {
      Thread.sleep(millis);
      held = held();
    }
    return held;
  }

  private List<String> held() throws IOException {
    List<String> held = descriptors();
    atStart.forEach(held::remove);
    // Some JDKs keep one socket, which they use to close others.
    held.stream().filter(Leaks::isUnixSocket).findFirst().ifPresent(held::remove);
    Thread.getAllStackTraces().keySet().stream()
        .map(Thread::getName)
        .filter(name -> name.startsWith("weft-") && !name.contains("warm"))
        .forEach(held::add);
    Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .filter(line -> line.contains("memfd:weft"))
        .forEach(held::add);
    return held;
  }

  private static List<String> descriptors() {
    List<String> open = new ArrayList<>();
    for (File descriptor : new File("/proc/self/fd").listFiles()) {
      try {
        String target = Files.readSymbolicLink(descriptor.toPath()).toString();
        if (!target.matches(THE_JDKS)) {
          open.add(target);
        }
      } catch (IOException closedMeanwhile) {
        // It is no leak, then.
      }
    }
    return open;
  }

  private static boolean isUnixSocket(String name) {
    try {
      String inode = name.replaceAll("\\D", "");
      return name.startsWith("socket:")
          && Files.readString(Path.of("/proc/self/net/unix")).contains(" " + inode);
    } catch (IOException e) {
      return false;
    }
  }
}
