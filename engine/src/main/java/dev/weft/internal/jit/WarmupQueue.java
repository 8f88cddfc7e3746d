package dev.weft.internal.jit;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Runs the JVM's warm-up tasks one at a time, each on a daemon thread that ends with it. */
final class WarmupQueue {
  private static final Object LOCK = new Object();

  /** The tasks for which a further request does nothing. */
  private static final Set<WarmupTask> REQUESTED = new HashSet<>();

  /** The running task comes first. */
  private static final Queue<WarmupTask> UNFINISHED = new ArrayDeque<>();

  private WarmupQueue() {}

  static void request(WarmupTask task) {
    synchronized (LOCK) {
      try {
        if (!REQUESTED.add(task)) {
          return;
        }
      } catch (OutOfMemoryError full) {
        // The call that asks can do without the warm-up.
        REQUESTED.remove(task);
        task.postpone();
        return;
      }
      UNFINISHED.add(task);
      if (UNFINISHED.size() == 1) {
        startNext();
      }
    }
  }

  static boolean await(WarmupTask task, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    synchronized (LOCK) {
      for (long left = nanos; left > 0 && UNFINISHED.contains(task); ) {
        TimeUnit.NANOSECONDS.timedWait(LOCK, left);
        left = nanos - (System.nanoTime() - start);
      }
      return !UNFINISHED.contains(task);
    }
  }

  private static void startNext() {
    while (!UNFINISHED.isEmpty()) {
      WarmupTask task = UNFINISHED.element();
      try {
        Thread thread = new Thread(null, new Attempt(task), "weft-kernel-warmer", 0, false);
        thread.setDaemon(true);
        thread.start();
        return;
      } catch (OutOfMemoryError noHeapOrThread) {
        dequeue(true);
        task.postpone();
      }
    }
  }

  private static void dequeue(boolean mayRetry) {
    WarmupTask task = UNFINISHED.remove();
    task.worthWaiting = false;
    if (mayRetry) {
      REQUESTED.remove(task);
    }
  }

  /** Not a lambda, whose linking would slow a job's start. */
  private record Attempt(WarmupTask task) implements Runnable {
    @Override
    public void run() {
      boolean mayRetry = false;
      try {
        mayRetry = !task.warmUp();
      } finally {
        synchronized (LOCK) {
          dequeue(mayRetry);
          startNext();
          LOCK.notifyAll();
        }
      }
    }
  }
}
