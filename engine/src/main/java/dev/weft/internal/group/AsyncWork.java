package dev.weft.internal.group;

import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.backend.QueuedWork;
import dev.weft.internal.os.HeapReserve;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The outcome of a queued call. */
final class AsyncWork implements QueuedWork {
  private final CountDownLatch done = new CountDownLatch(1);
  private final GroupContext context;
  private final CallQueue queue;

  /** The futures that were asked for before the call was done. */
  private final List<Completion> futures = new ArrayList<>();

  private @Nullable RuntimeException failure;

  /** The call's ticket in its queue, set before the caller gets this object. */
  long ticket;

  /** Set likewise, and dropped at the end so that the call's buffers can be collected. */
  @Nullable BackendCall accepted;

  AsyncWork(GroupContext context, CallQueue queue) {
    this.context = context;
    this.queue = queue;
  }

  synchronized void finish(@Nullable RuntimeException failure) {
    this.failure = failure;
    accepted = null;
    done.countDown();
  }

  /**
   * Completes each future on a thread of its own: dependents may block in a collective, so neither
   * the worker nor a shared pool may run them. If that cannot be done, it fails the group and
   * returns false.
   */
  boolean startFutures() {
    try {
      for (int i = 0; i < futures.size(); i++) {
        // Not virtual: if the JVM's first one meets a shortage, it can never start another.
        Thread thread = new Thread(futures.get(i), "weft-future");
        thread.setDaemon(true);
        thread.start();
      }
      return true;
    } catch (RuntimeException | Error e) {
      var unused = context.health.giveUp(e);
      return false;
    }
  }

  void completeFutures() {
    for (int i = 0; i < futures.size(); i++) {
      futures.get(i).run();
    }
  }

  @Override
  public synchronized @Nullable BackendCall call() {
    return accepted;
  }

  @Override
  public void await() {
    awaitNanos(Long.MAX_VALUE);
  }

  @Override
  public boolean await(Duration limit) {
    if (limit == null) {
      throw new IllegalArgumentException("the limit is null; call await() to wait without one");
    }
    return awaitNanos(TimeUnit.NANOSECONDS.convert(limit));
  }

  @Override
  public boolean isDone() {
    if (done.getCount() == 0) {
      return true;
    }
    queue.noteAwaited(ticket);
    return false;
  }

  @Override
  public CompletableFuture<Void> toCompletableFuture() {
    try {
      Completion completion = new Completion();
      synchronized (this) {
        if (isDone()) {
          completion.complete();
        } else {
          futures.add(completion);
        }
      }
      return completion.future;
    } catch (OutOfMemoryError e) {
      RuntimeException error = context.health.giveUp(e);
      awaitEnd();
      throw error;
    }
  }

  private boolean awaitNanos(long nanos) {
    try {
      if (!isDone() && !done.await(nanos, TimeUnit.NANOSECONDS)) {
        return false;
      }
    } catch (InterruptedException | OutOfMemoryError e) {
      // The wait allocates nothing but the exception for an interrupt.
      context.abortOnInterrupt.run();
      awaitEnd();
      Thread.currentThread().interrupt();
    }
    if (failure != null) {
      context.health.noteReported();
      throw failure;
    }
    return true;
  }

  /** A call ends promptly once its group has failed, and only then are its buffers free. */
  private void awaitEnd() {
    while (done.getCount() > 0) {
      HeapReserve.backOff(0);
    }
  }

  private final class Completion implements Runnable {
    final CompletableFuture<Void> future = new CompletableFuture<>();
    private final Runnable attempt = this::complete;

    @Override
    public void run() {
      HeapReserve.insist(attempt);
    }

    void complete() {
      if (failure == null) {
        future.complete(null);
      } else {
        context.health.noteReported();
        future.completeExceptionally(new CompletionException(failure));
      }
    }
  }
}
