package dev.weft.internal.jit;

/**
 * Tells waiting threads whether the JVM is so new that they should poll sparingly.
 *
 * <p>Tight polling makes every method on the way to a link hot within a few calls. The compiler
 * then takes the rank's core to compile each of them apart, and all of them again with the call.
 *
 * <p>The state is static because all ranks of a JVM share its compiler. A lost update does no harm.
 */
public final class ColdPolling {
  /** By then the path of a call is hot in its own right. */
  private static final int COLD_WAITS = 32_768;

  /** Ends the cold phase of a job whose waits are few and long. */
  private static final long COLD_NANOS = 1_000_000_000;

  private static int waitsLeft = COLD_WAITS;
  private static long firstLongWait;

  private ColdPolling() {}

  /**
   * All bits are set while the JVM is cold, and none afterwards. This is a mask and not a flag,
   * because compiled code is thrown away when a branch that it has never taken is needed.
   */
  public static int mask() {
    return -waitsLeft >> (Integer.SIZE - 1);
  }

  /** Counts waits for a peer. Callers gather many, so that ranks seldom write to this one line. */
  public static void countWaits(int waits) {
    waitsLeft -= waits & mask();
  }

  /** Notes a wait that has outlasted its spinning. */
  public static void noteLongWait(long nowNanos) {
    if (firstLongWait == 0) {
      firstLongWait = nowNanos;
    } else if (nowNanos - firstLongWait > COLD_NANOS) {
      waitsLeft = 0;
    }
  }
}
