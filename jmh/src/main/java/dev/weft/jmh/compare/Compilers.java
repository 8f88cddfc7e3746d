package dev.weft.jmh.compare;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/**
 * Tells a worker whether the JIT is still compiling on any rank, so that it knows when its warm-up
 * is over.
 */
final class Compilers {
  private static final long WAIT_NANOS = 10_000_000;
  private static final int MOST_WAITS = 50;

  private Compilers() {}

  /** Leaves the core to the JIT while it is busy, and tells whether it was on any rank. */
  static boolean wereBusy(Group world) {
    long waits = 0;
    for (; waits < MOST_WAITS && busyThreads() > 0; waits++) {
      LockSupport.parkNanos(WAIT_NANOS);
    }
    return world.allReduce(waits, ReduceOp.MAX) > 0;
  }

  /** Asks Linux, since the JVM's own counters stand still during a long compilation. */
  private static long busyThreads() {
    try (Stream<Path> threads = Files.list(Path.of("/proc/self/task"))) {
      return threads.filter(Compilers::isBusy).count();
    } catch (IOException notLinux) {
      return 0;
    }
  }

  private static boolean isBusy(Path thread) {
    try {
      String stat = Files.readString(thread.resolve("stat"));
      return stat.contains(" CompilerThre) R") || stat.contains("(weft-kernel-war)");
    } catch (IOException justEnded) {
      return false;
    }
  }
}
