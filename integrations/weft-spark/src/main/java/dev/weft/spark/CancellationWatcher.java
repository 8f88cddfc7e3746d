package dev.weft.spark;

import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * Acts when Spark kills a task. Spark itself only sets a flag, which a rank never looks at, so the
 * ranks of a cancelled job would go on and keep their slots.
 */
final class CancellationWatcher implements AutoCloseable {
  private static final long POLL_MILLIS = 50;

  private final TaskContext task;
  private @Nullable Runnable action;
  private boolean closed;

  private CancellationWatcher(TaskContext task) {
    this.task = task;
  }

  static CancellationWatcher start(TaskContext task) {
    CancellationWatcher watcher = new CancellationWatcher(task);
    Thread thread = new Thread(watcher::watch, "weft-spark-task" + task.taskAttemptId());
    thread.setDaemon(true);
    thread.start();
    return watcher;
  }

  /** Replaces the action, which runs once at most. */
  synchronized void onKill(Runnable next) {
    action = next;
  }

  /** Returns when the task is killed, or after the given time. */
  void awaitKill(long millis) throws InterruptedException {
    for (long left = millis; left > 0 && !task.isInterrupted(); left -= POLL_MILLIS) {
      Thread.sleep(POLL_MILLIS);
    }
  }

  @Override
  public synchronized void close() {
    closed = true;
    notifyAll();
  }

  private synchronized void watch() {
    try {
      while (!closed) {
        if (action != null && task.isInterrupted()) {
          action.run();
          action = null;
        }
        wait(POLL_MILLIS);
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
