package dev.weft.runtime;

import dev.weft.Work;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The outcome of a queued call. */
final class AsyncWork implements Work {
  private final CountDownLatch done = new CountDownLatch(1);
  private final CompletableFuture<Void> outcome = new CompletableFuture<>();
  private final Runnable abort;
  private @Nullable RuntimeException failure;

  AsyncWork(Runnable abort) {
    this.abort = abort;
  }

  void finish(@Nullable RuntimeException failure) {
    this.failure = failure;
    if (failure == null) {
      outcome.complete(null);
    } else {
      outcome.completeExceptionally(failure);
    }
    done.countDown();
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
    return done.getCount() == 0;
  }

  @Override
  public CompletableFuture<Void> toCompletableFuture() {
    // Dependents may block in a collective, so neither the worker nor a shared pool may run them.
    return outcome.isDone()
        ? outcome.copy()
        : outcome.whenCompleteAsync((result, error) -> {}, Thread::startVirtualThread);
  }

  private boolean awaitNanos(long nanos) {
    try {
      if (!isDone() && !done.await(nanos, TimeUnit.NANOSECONDS)) {
        return false;
      }
    } catch (InterruptedException e) {
      abort.run();
      Thread.currentThread().interrupt();
      outcome.exceptionally(error -> null).join();
    }
    if (failure != null) {
      throw failure;
    }
    return true;
  }
}
