package dev.weft.internal.failure;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Paces a wait for other ranks' answers. It counts only time in which this thread could run, so a
 * pause of this process is never held against them.
 */
final class PauseAwareTimer {
  private static final long SHORTEST_NAP = TimeUnit.MICROSECONDS.toNanos(300);
  private static final long LONGEST_NAP = TimeUnit.MILLISECONDS.toNanos(20);
  private static final long LONGEST_STEP = TimeUnit.MILLISECONDS.toNanos(200);

  private long last = System.nanoTime();
  private long elapsed;

  long elapsed() {
    return elapsed;
  }

  /** Sleeps a little, even if the thread is interrupted, and keeps that status. */
  void nap() {
    boolean interrupted = Thread.interrupted();
    LockSupport.parkNanos(Math.clamp(elapsed / 8, SHORTEST_NAP, LONGEST_NAP));
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    lap();
  }

  /** Counts the time since the last lap or nap, and returns the total. */
  long lap() {
    long now = System.nanoTime();
    elapsed += Math.min(now - last, LONGEST_STEP);
    last = now;
    return elapsed;
  }
}
