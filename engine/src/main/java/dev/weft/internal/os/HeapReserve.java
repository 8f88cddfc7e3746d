package dev.weft.internal.os;

import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A little heap that is set aside, so that a rank whose heap is full can still tell its peers and
 * close. It is static because the ranks of one JVM share the heap.
 */
public final class HeapReserve {
  private static final int WORKING_BYTES = 256 << 10;
  private static final int SET_UP_BYTES = 32 << 10;
  private static final int MOST_CAUSES = 16;
  private static final int MOST_TRIES = 8;
  private static final long SHORTEST_NAP_NANOS = 10_000_000;
  private static final long LONGEST_NAP_NANOS = 250_000_000;

  /** G1 allocates in whole regions, and gives one to an array of half a region or more. */
  private static final int BYTES =
      Math.clamp(
          Long.highestOneBit((Runtime.getRuntime().maxMemory() - 1) / 2048), 1 << 19, 1 << 24);

  private static volatile byte @Nullable [] reserve;

  @SuppressWarnings("UnusedVariable") // The store keeps the JIT from removing the allocation.
  private static volatile byte @Nullable [] trial;

  static {
    // Linking a class takes heap, so these paths run once while there is some.
    isOutOfMemory(new Error());
    Thread.currentThread().isInterrupted();
    LockSupport.parkNanos(Math.clamp(0L, 0L, 0L));
  }

  private HeapReserve() {}

  /** Sets the reserve aside, unless it is already, or the heap has no room to spare. */
  public static void restore() {
    Runtime jvm = Runtime.getRuntime();
    if (reserve == null && jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory() > 6L * BYTES) {
      try {
        reserve = new byte[BYTES];
      } catch (OutOfMemoryError fragmented) {
        // A later call tries again.
      }
    }
  }

  public static void release() {
    reserve = null;
  }

  /** Releases the reserve if the heap is full. For work that must not be left half done. */
  public static void makeRoom() {
    if (!hasRoom(WORKING_BYTES)) {
      release();
    }
  }

  /** Throws the error now, if work that takes a resource of the system would meet it halfway. */
  public static void requireRoom() {
    trial = new byte[SET_UP_BYTES];
    trial = null;
  }

  /** Whether so many bytes can be allocated now. */
  public static boolean hasRoom(int bytes) {
    try {
      trial = new byte[bytes];
      trial = null;
      return true;
    } catch (OutOfMemoryError full) {
      return false;
    }
  }

  /** Also finds the error where the JDK has wrapped it. Allocates nothing. */
  public static boolean isOutOfMemory(Throwable thrown) {
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++) {
      if (cause instanceof OutOfMemoryError) {
        return true;
      }
      cause = cause.getCause();
    }
    return false;
  }

  /** Runs clean-up, again if memory runs out. If it keeps running out, the rest is left undone. */
  public static void insist(Runnable step) {
    for (int tries = 0; tries < MOST_TRIES; tries++) {
      try {
        step.run();
        return;
      } catch (RuntimeException | Error e) {
        if (!isOutOfMemory(e)) {
          throw e;
        }
        release();
        backOff(SHORTEST_NAP_NANOS << tries);
      }
    }
  }

  /** Waits before another try, since each failed allocation costs a full collection. */
  public static void backOff(long waitedNanos) {
    boolean interrupted = Thread.interrupted();
    LockSupport.parkNanos(Math.clamp(waitedNanos / 2, SHORTEST_NAP_NANOS, LONGEST_NAP_NANOS));
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
