package dev.weft.internal.jit;

import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.TimeUnit;

/** Runs warm-up tasks one at a time, each on a daemon thread that ends with it. */
final class WarmupQueue {
  /** All ranks of a JVM share its compiler. */
  static final WarmupQueue SHARED = new WarmupQueue();

  private final Object lock = new Object();

  /** The tasks for which a further request does nothing. */
  private final Set<WarmupTask> requested = new HashSet<>();

  /** The running task comes first. */
  private final Queue<WarmupTask> unfinished = new ArrayDeque<>();

  void request(WarmupTask task) {
    synchronized (lock) {
      try {
        if (!requested.add(task)) {
          return;
        }
      } catch (OutOfMemoryError full) {
        // The call that asks can do without the warm-up.
        requested.remove(task);
        task.postpone();
        return;
      }
      unfinished.add(task);
      if (unfinished.size() == 1) {
        startNext();
      }
    }
  }

  boolean await(WarmupTask task, long nanos) throws InterruptedException {
    long start = System.nanoTime();
    synchronized (lock) {
      for (long left = nanos; left > 0 && unfinished.contains(task); ) {
        TimeUnit.NANOSECONDS.timedWait(lock, left);
        left = nanos - (System.nanoTime() - start);
      }
      return !unfinished.contains(task);
    }
  }

  private void startNext() {
    while (!unfinished.isEmpty()) {
      WarmupTask task = unfinished.element();
      try {
        Thread thread = new Thread(null, new Attempt(this, task), "weft-kernel-warmer", 0, false);
        thread.setDaemon(true);
        thread.start();
        return;
      } catch (OutOfMemoryError noHeapOrThread) {
        dequeue(true);
        task.postpone();
      }
    }
  }

  private void ended(boolean mayRetry) {
    synchronized (lock) {
      dequeue(mayRetry);
      startNext();
      lock.notifyAll();
    }
  }

  private void dequeue(boolean mayRetry) {
    WarmupTask task = unfinished.remove();
    task.worthWaiting = false;
    if (mayRetry) {
      requested.remove(task);
    }
  }

  /** Not a lambda, whose linking would slow a job's start. */
  private record Attempt(WarmupQueue queue, WarmupTask task) implements Runnable {
    @Override
    public void run() {
      boolean mayRetry = false;
      try {
        mayRetry = !task.warmUp();
      } finally {
        queue.ended(mayRetry);
      }
    }
  }
}
