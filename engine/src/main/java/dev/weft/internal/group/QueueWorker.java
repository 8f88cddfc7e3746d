package dev.weft.internal.group;

import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The thread that runs a queue's asynchronous calls, and ends when it is idle. Unlike an executor
 * it starts before a call is queued, and allocates nothing afterwards.
 */
final class QueueWorker implements Runnable {
  private static final long IDLE_NANOS = TimeUnit.SECONDS.toNanos(5);

  private final CallQueue queue;
  private final String name;
  private @Nullable Thread thread;
  private @Nullable QueuedCall first;
  private @Nullable QueuedCall last;
  private boolean reserved;
  private boolean stopping;

  QueueWorker(CallQueue queue, String name) {
    this.queue = queue;
    this.name = name;
  }

  /** Keeps the thread running until {@link #add}, which must follow unless this throws. */
  synchronized void reserve() {
    if (thread == null) {
      Thread started = new Thread(this, name);
      started.setDaemon(true);
      started.start();
      thread = started;
    }
    reserved = true;
  }

  void add(QueuedCall call) {
    Thread worker;
    synchronized (this) {
      if (last == null) {
        first = call;
      } else {
        last.next = call;
      }
      last = call;
      reserved = false;
      worker = thread;
    }
    LockSupport.unpark(worker);
  }

  synchronized void stop() {
    stopping = true;
    LockSupport.unpark(thread);
  }

  @Override
  public void run() {
    // Calls that have ended, but for whose futures no thread could be started.
    QueuedCall withFutures = null;
    for (QueuedCall call = take(true); call != null; call = take(withFutures == null)) {
      call.work.finish(queue.runQueued(call));
      if (!call.work.startFutures()) {
        call.next = withFutures;
        withFutures = call;
      }
    }
    // The group has failed and no call needs this thread any more, so dependents may block it.
    for (; withFutures != null; withFutures = withFutures.next) {
      withFutures.work.completeFutures();
    }
  }

  /** The next call, or null once this thread has been given up. */
  private @Nullable QueuedCall take(boolean mayIdle) {
    long since = System.nanoTime();
    while (true) {
      synchronized (this) {
        QueuedCall call = first;
        if (call != null) {
          first = call.next;
          last = first == null ? null : last;
          return call;
        }
        if (!reserved && (stopping || !mayIdle || System.nanoTime() - since >= IDLE_NANOS)) {
          thread = null;
          return null;
        }
      }
      // An interrupt would otherwise turn the wait into a spin.
      Thread.interrupted();
      LockSupport.parkNanos(IDLE_NANOS);
    }
  }
}
