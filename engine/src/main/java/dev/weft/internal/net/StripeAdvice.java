package dev.weft.internal.net;

/**
 * How many connections it takes to fill a path. Linux lets one have about 4 MiB under way, and on
 * most hosts only root can raise that.
 */
final class StripeAdvice {
  /** No call has more under way than this many connections hold. */
  static final int MOST = 4;

  /** Below this, one connection can carry 25 Gbit/s, and it soon recovers from a loss. */
  private static final int LONG_MICROS = 1_000;

  /** Above this, two connections cannot carry 1 Gbit/s. */
  private static final int VERY_LONG_MICROS = 50_000;

  private StripeAdvice() {}

  /**
   * Most kinds of congestion control slow down at every loss, and further connections make up for
   * that. BBR does not, and its connections are slow to share a path evenly, so it gets fewer.
   */
  static int of(int roundTripMicros, String congestionControl) {
    if (roundTripMicros < LONG_MICROS) {
      return 1;
    }
    return congestionControl.startsWith("bbr") && roundTripMicros <= VERY_LONG_MICROS ? 2 : MOST;
  }
}
