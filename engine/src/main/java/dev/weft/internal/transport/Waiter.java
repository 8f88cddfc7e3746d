package dev.weft.internal.transport;

import dev.weft.internal.jit.ColdPolling;
import java.time.Duration;
import java.util.concurrent.locks.LockSupport;

/**
 * The one policy for waiting on links: spin, then yield, then sleep, under a deadline.
 *
 * <p>Nobody wakes a sleeping waiter, so senders need no fence and no system call. Instead each
 * sleep, called a nap here, is a small share of the time already waited, which bounds the delay
 * that it adds.
 */
public final class Waiter {
  private static final int SPINS = 1024;

  /** In a cold JVM, the pauses between two polls start at this many and then grow by half. */
  private static final int COLD_PAUSES = 8;

  private static final int WAITS_PER_COUNT = 128;

  private static final long YIELD_NANOS = 2_000_000;

  /** About what the shortest nap takes, so a wait costs at most twice what it must. */
  private static final long RATIONED_YIELD_NANOS = 50_000;

  private static final long BUSY_NANOS = 250_000;
  private static final int NAP_SHARE = 16;

  /** Waking up often takes time from nobody on a core of one's own. */
  private static final int OWN_CORE_NAP_SHARE = 128;

  private static final long LONGEST_NAP_NANOS = 5_000_000;
  private static final int NAPPING_PER_COST = 8;
  private static final long LONGEST_NAPPING_NANOS = 500_000_000;
  private static final long PAUSE_NANOS = 250_000_000;

  /** Tells a waiter that its group has failed or closed. */
  public interface Alarm {
    boolean raised();
  }

  /** Why a wait was given up. */
  public enum Reason {
    TIMEOUT,
    INTERRUPT,
    ALARM
  }

  /** Unwinds a call whose wait was given up. */
  public static final class GaveUp extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final Reason reason;

    GaveUp(Reason reason) {
      super(reason.name(), null, false, false);
      this.reason = reason;
    }

    /** For a call that finds the alarm raised before it waits. */
    public static GaveUp alarmed() {
      return new GaveUp(Reason.ALARM);
    }

    public Reason reason() {
      return reason;
    }
  }

  private final Alarm alarm;
  private final long usualTimeoutNanos;
  private long ownTimeoutNanos;
  private boolean sharesCore;
  private long napAfterNanos = YIELD_NANOS;
  private int spins;
  private int waits;
  private int idleRounds;
  private long idleSince;
  private long eagerSince;
  private long lastLook;
  private long reportedUntil;
  private long yieldAgainAt = System.nanoTime();

  public Waiter(Alarm alarm, Duration timeout) {
    this.alarm = alarm;
    this.usualTimeoutNanos = timeout.toNanos();
  }

  /** Gives the next call a timeout of its own, or the usual one if that is 0. */
  public void setOwnTimeout(long nanos) {
    ownTimeoutNanos = nanos;
  }

  /** What {@link #setOwnTimeout} was last given. */
  public long ownTimeoutNanos() {
    return ownTimeoutNanos;
  }

  public long timeoutNanos() {
    return ownTimeoutNanos == 0 ? usualTimeoutNanos : ownTimeoutNanos;
  }

  /** Spinning only delays the awaited thread when it needs this core. */
  public void shareCore(boolean shared) {
    sharesCore = shared;
    spins = shared ? 0 : SPINS;
  }

  /** Under a CPU quota, a yield on an idle core returns at once and uses the quota up. */
  public void saveCpuTime() {
    napAfterNanos = RATIONED_YIELD_NANOS;
  }

  /** Restarts the back-off and the deadline. */
  public void progressed() {
    idleRounds = 0;
  }

  /** Restarts the back-off but not the deadline, after progress on something else. */
  public void hurry() {
    eagerSince = System.nanoTime();
  }

  /**
   * Passes a little time after a poll that moved nothing.
   *
   * @return the nanoseconds waited since the last call. The first spins are not timed, so that a
   *     short wait reads no clock.
   */
  public long idle() {
    return idle(1);
  }

  /** Like {@link #idle()}, for a caller whose own work paces its polls. */
  public long idleWithoutPause() {
    return idle(0);
  }

  private long idle(int leastPauses) {
    int rounds = idleRounds;
    if (rounds < spins) {
      if (rounds == 0 && ++waits % WAITS_PER_COUNT == 0) {
        ColdPolling.countWaits(WAITS_PER_COUNT);
      }
      int more = ((rounds >> 1) + COLD_PAUSES) & ColdPolling.mask();
      idleRounds = Math.min(rounds + 1 + more, spins);
      pause(leastPauses + more);
      return 0;
    }
    long now = backOff();
    long waited = now - reportedUntil;
    reportedUntil = now;
    return waited;
  }

  /** Returns the clock's last reading. */
  private long backOff() {
    if (alarm.raised()) {
      throw GaveUp.alarmed();
    }
    if (Thread.currentThread().isInterrupted()) {
      throw new GaveUp(Reason.INTERRUPT);
    }
    long now = System.nanoTime();
    if (idleRounds == spins) {
      beginWait(now);
    } else if (now - lastLook > PAUSE_NANOS) {
      // This process was paused, which is no fault of the peer's.
      idleSince += now - lastLook;
      eagerSince = Math.min(eagerSince - lastLook, 0) + now;
    }
    lastLook = now;
    long waited = now - eagerSince;
    if (now - idleSince > timeoutNanos()) {
      throw new GaveUp(Reason.TIMEOUT);
    } else if (waited >= napAfterNanos) {
      return nap(waited);
    } else if (!sharesCore && ColdPolling.mask() != 0) {
      // A late peer is probably compiling, and a nap lets this rank's compiler do the same.
      if (waited >= BUSY_NANOS || Thread.currentThread().isVirtual()) {
        return nap(waited);
      }
      pause(SPINS / 2);
      return now;
    } else if (now - yieldAgainAt >= 0) {
      return yieldOnce(now);
    } else if (sharesCore || waited >= BUSY_NANOS || Thread.currentThread().isVirtual()) {
      return nap(waited);
    }
    Thread.onSpinWait();
    return now;
  }

  private void beginWait(long now) {
    ColdPolling.noteLongWait(now);
    idleRounds = spins + 1;
    idleSince = now;
    eagerSince = now;
    reportedUntil = now;
  }

  private static void pause(int times) {
    for (int i = 0; i < times; i++) {
      Thread.onSpinWait();
    }
  }

  private long nap(long waited) {
    long nanos = waited / (sharesCore ? NAP_SHARE : OWN_CORE_NAP_SHARE);
    LockSupport.parkNanos(Math.clamp(nanos, 1, LONGEST_NAP_NANOS));
    return System.nanoTime();
  }

  /**
   * A yield to a thread that computes, such as the JIT's, costs its whole time slice, whereas a
   * sleeper is let back in early. So for a while after a costly yield, waits nap instead: at once
   * on a shared core, and otherwise after spinning for longer than a peer's nap takes.
   */
  private long yieldOnce(long now) {
    Thread.yield();
    long cost = System.nanoTime() - now;
    if (cost > YIELD_NANOS) {
      yieldAgainAt = now + Math.min(cost * NAPPING_PER_COST, LONGEST_NAPPING_NANOS);
    }
    return now + cost;
  }
}
