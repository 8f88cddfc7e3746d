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

  /**
   * Several, because another thread may fill what one frees, and G1 cannot use a region again once
   * a byte in it stays live.
   */
  private static final @Nullable Object[] PIECES = new Object[3];

  private static int pieces;

  @SuppressWarnings("UnusedVariable") // The store keeps the JIT from removing the allocation.
  private static volatile byte @Nullable [] trial;

  static {
    // Linking a class takes heap, so these paths run once while there is some.
    isOutOfMemory(new Error());
    Thread.currentThread().isInterrupted();
    LockSupport.parkNanos(Math.clamp(0L, 0L, 0L));
  }

  private HeapReserve() {}

  /** Sets the missing pieces aside, as far as the heap has room to spare. */
  public static synchronized void restore() {
    while (pieces < PIECES.length && isPlentiful()) {
      try {
        PIECES[pieces] = new byte[BYTES];
        pieces++;
      } catch (OutOfMemoryError fragmented) {
        // A later call tries again.
        return;
      }
    }
  }

  /** Whether the heap has room to spare. Unlike {@link #hasRoom}, this never costs a collection. */
  public static boolean isPlentiful() {
    Runtime jvm = Runtime.getRuntime();
    return jvm.maxMemory() - jvm.totalMemory() + jvm.freeMemory() > 6L * BYTES;
  }

  /** Releases one piece, even the last. For a rank that is giving up or leaving. */
  public static synchronized void release() {
    if (pieces > 0) {
      PIECES[--pieces] = null;
    }
  }

  private static synchronized void releaseUnlessLast() {
    if (pieces > 1) {
      release();
    }
  }

  /** Releases a piece if the heap is full. For work that must not be left half done. */
  public static void makeRoom() {
    if (!hasRoom(WORKING_BYTES)) {
      releaseUnlessLast();
    }
  }

  /** Throws the error now, if work that takes a resource of the system would meet it halfway. */
  public static void requireRoom() {
    requireRoom(SET_UP_BYTES);
  }

  /** Throws the error now, unless so many bytes can be allocated. */
  public static void requireRoom(int bytes) {
    trial = new byte[bytes];
    trial = null;
  }

  /** Whether so many bytes can be allocated now. */
  public static boolean hasRoom(int bytes) {
    try {
      requireRoom(bytes);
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
      } else if (cause instanceof NoClassDefFoundError) {
        // The class is spoiled for good, so no room will help.
        return false;
      }
      cause = cause.getCause();
    }
    return false;
  }

  /** Runs clean-up, again if memory runs out. If it keeps running out, the rest is left undone. */
  public static void insist(Runnable step) {
    for (int tries = 0; ; tries++) {
      try {
        step.run();
        return;
      } catch (RuntimeException | Error e) {
        if (!isOutOfMemory(e)) {
          throw e;
        }
        if (!prepareRetry(tries)) {
          return;
        }
      }
    }
  }

  /** Makes room for clean-up that has run out of memory, and returns whether to try it again. */
  public static boolean prepareRetry(int earlierTries) {
    if (earlierTries >= MOST_TRIES) {
      return false;
    }
    release();
    backOff(SHORTEST_NAP_NANOS << earlierTries);
    return true;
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
