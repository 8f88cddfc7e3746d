package dev.weft.internal.jit;

import java.time.Duration;

/**
 * One rank's rules for when to wait for the JIT compiler.
 *
 * <p>A rank that is bound to a core shares it with the compiler, so it often gains by standing back
 * while a compilation ends. Each such wait is short, and leaves an interrupt set. The events below
 * allocate nothing once the code that they concern is compiled.
 */
public final class Warmup {
  /** From this length a call waits for a task that is under way. */
  public static final long WAITING_CALL_BYTES = 64 << 10;

  /** Enough for a compilation on a free core. */
  private static final long LONGEST_WAIT_NANOS = 400_000_000;

  /** A wait takes at most this fraction of the timeout, so that peers do not find the rank late. */
  private static final int WAITS_PER_TIMEOUT = 16;

  /** From this length an allocation is taken to be part of a job's set-up. */
  private static final long SET_UP_BYTES = 8 << 20;

  private final long waitNanos;
  private final WarmupTask commonest;

  /**
   * Makes the rules for one rank.
   *
   * @param timeout how long the rank's peers wait for it
   * @param commonest compiles the code that nearly every job with large buffers needs
   */
  public Warmup(Duration timeout, WarmupTask commonest) {
    this.waitNanos = Math.min(timeout.toNanos() / WAITS_PER_TIMEOUT, LONGEST_WAIT_NANOS);
    this.commonest = commonest;
  }

  /** Starts the commonest task at once if that takes no time from any rank. */
  public void afterJoin(int ranks, boolean hasSpareCores) {
    if (ranks > 1 && hasSpareCores) {
      commonest.request();
    }
  }

  /**
   * Runs the commonest task during set-up, which affords a wait better than a step does.
   *
   * @param crowded whether ranks outnumber cores, where compiling what may never be used would hold
   *     up every rank
   */
  public void afterAllocation(long bytes, int ranks, boolean crowded) {
    if (bytes >= SET_UP_BYTES && ranks > 1 && !crowded && commonest.worthWaiting) {
      commonest.request();
      awaitBriefly(commonest, waitNanos);
    }
  }

  /** Lets a task that is under way go first, if a call of so many bytes would only delay it. */
  public void beforeCall(WarmupTask task, long bytes, long timeoutNanos) {
    if (task.worthWaiting && bytes >= WAITING_CALL_BYTES) {
      awaitBriefly(task, Math.min(waitNanos, timeoutNanos / WAITS_PER_TIMEOUT));
    }
  }

  private void awaitBriefly(WarmupTask task, long nanos) {
    try {
      if (!task.await(nanos)) {
        task.worthWaiting = false;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
