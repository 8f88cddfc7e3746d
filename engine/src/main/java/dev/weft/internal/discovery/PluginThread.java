package dev.weft.internal.discovery;

import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Limits the wait for a plugin. Native code cannot be interrupted, so it gets its own thread. */
final class PluginThread {
  /** What a C++ library expects of a main thread. */
  private static final long STACK_BYTES = 8 << 20;

  private PluginThread() {}

  /** Work that outlasts the limit goes on, and so still frees what it holds if it ever ends. */
  static <T> T call(Path plugin, Duration limit, Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    Thread.ofPlatform().name("weft-discovery").daemon().stackSize(STACK_BYTES).start(task);
    try {
      return task.get(limit.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException e) {
      throw new IllegalStateException(
          plugin
              + " has not listed its devices within "
              + limit.toMillis() / 1000.0
              + " s; on a TPU slice of several hosts, run discovery on all of them at once, or"
              + " else raise WEFT_JOIN_TIMEOUT",
          e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while waiting for " + plugin, e);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException failure
          ? failure
          : new IllegalStateException(plugin + " failed", e);
    }
  }
}
