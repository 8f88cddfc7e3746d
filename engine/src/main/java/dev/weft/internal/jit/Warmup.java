package dev.weft.internal.jit;

import java.time.Duration;

/**
 * One rank's rules for getting hot code through the JIT compiler early and cheaply.
 *
 * <p>A rank that is bound to a core shares it with the compiler, so it often gains by standing back
 * while a compilation ends. Each such wait is short, and leaves an interrupt set. The events below
 * allocate nothing once the code that they concern is compiled.
 */
public final class Warmup {
  /** After this the commonest task is about done by the time that a job has its buffers. */
  private static final long HEAD_START_NANOS = 60_000_000;

  /** Enough for a compilation on a free core. */
  private static final long LONGEST_WAIT_NANOS = 400_000_000;

  /** A wait takes at most this fraction of the timeout, so that peers do not find the rank late. */
  private static final int WAITS_PER_TIMEOUT = 16;

  /** From this length a call waits for a task that is under way. */
  private static final long WAITING_CALL_BYTES = 64 << 10;

  /** From this length a single call is reason enough to start a task. */
  private static final long STARTING_CALL_BYTES = 1 << 20;

  /** From this length an allocation is taken to be part of a job's set-up. */
  private static final long SET_UP_BYTES = 8 << 20;

  /** Static, because all ranks of a JVM share its compiler. A lost update does no harm. */
  private static int coldWaits = 64;

  private final long waitNanos;
  private final WarmupTask commonest;

  /**
   * Makes the rules for one rank.
   *
   * @param timeout how long the rank's peers wait for it
   * @param commonest compiles the code that nearly every job needs
   */
  public Warmup(Duration timeout, WarmupTask commonest) {
    this.waitNanos = Math.min(timeout.toNanos() / WAITS_PER_TIMEOUT, LONGEST_WAIT_NANOS);
    this.commonest = commonest;
  }

  /**
   * Starts the commonest task once the rank has joined its job, and gives it a head start.
   *
   * @param crowded whether ranks outnumber cores, where compiling what may never be used would hold
   *     up every rank
   */
  public void afterJoin(int ranks, boolean crowded) {
    if (ranks > 1 && !crowded) {
      commonest.request();
      try {
        commonest.await(HEAD_START_NANOS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Lets the commonest task finish during set-up, which affords a wait better than a step does. */
  public void afterAllocation(long bytes) {
    if (bytes >= SET_UP_BYTES) {
      awaitBriefly(commonest, waitNanos);
    }
  }

  /** Lets a task go first if a call of so many bytes would be slow without its code. */
  public void beforeCall(WarmupTask task, long bytes, long timeoutNanos) {
    if (task.worthWaiting && bytes >= WAITING_CALL_BYTES) {
      if (bytes >= STARTING_CALL_BYTES) {
        task.request();
      }
      awaitBriefly(task, Math.min(waitNanos, timeoutNanos / WAITS_PER_TIMEOUT));
    }
  }

  /**
   * Whether a thread that waits for a peer may poll in a tight loop. In a JVM's first waits it may
   * not: the compiler would take the core to compile the polling, in calls too cold to gain from
   * it.
   */
  public static boolean allowsSpinning() {
    return coldWaits <= 0;
  }

  /** Counts one wait for a peer, towards {@link #allowsSpinning}. */
  public static void beforeWait() {
    int cold = coldWaits;
    if (cold > 0) {
      coldWaits = cold - 1;
    }
  }

  private void awaitBriefly(WarmupTask task, long nanos) {
    try {
      if (task.worthWaiting && !task.await(nanos)) {
        task.worthWaiting = false;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
