package dev.weft.internal.device;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * Runs the driver calls that give something back, in order, on a thread of its own. The driver may
 * make them wait for every kernel on the GPU. A program closes its arenas before it sees a failed
 * call's exception, so a stuck kernel would otherwise hide that exception for ever.
 */
final class ReleaseQueue {
  private static final long PATIENCE_SECONDS = 5;
  private static final long IDLE_MILLIS = 100;

  private final int ordinal;
  private final Executor thread =
      new ThreadPoolExecutor(
          0,
          1,
          IDLE_MILLIS,
          MILLISECONDS,
          new LinkedBlockingQueue<>(),
          Thread.ofPlatform().name("weft-cuda-release").daemon().factory());

  /** The last release that its caller gave up on. Nobody waits for those that queue behind it. */
  private volatile CompletableFuture<?> overdue = CompletableFuture.completedFuture(null);

  ReleaseQueue(int ordinal) {
    this.ordinal = ordinal;
  }

  /** Waits a few seconds for the release and throws its error. After that, an error is logged. */
  @SuppressWarnings("FutureReturnValueIgnored") // The last stage only logs.
  void run(Runnable release) {
    CompletableFuture<Void> done = CompletableFuture.runAsync(release, thread);
    if (overdue.isDone()) {
      if (endsInTime(done)) {
        return;
      }
      overdue = done;
      warn(
          "is still busy after "
              + PATIENCE_SECONDS
              + " s, so what is closed now will be freed when its kernels end");
    }
    done.whenComplete(
        (_, error) -> {
          if (error != null) {
            warn("could not free something: " + error.getMessage());
          }
        });
  }

  private static boolean endsInTime(CompletableFuture<Void> done) {
    try {
      return done.thenApply(_ -> true).completeOnTimeout(false, PATIENCE_SECONDS, SECONDS).join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private void warn(String problem) {
    System.getLogger("dev.weft").log(Level.WARNING, "GPU " + ordinal + " " + problem);
  }
}
