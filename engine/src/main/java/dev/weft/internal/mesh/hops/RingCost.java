package dev.weft.internal.mesh.hops;

import java.util.Comparator;
import java.util.function.IntBinaryOperator;

/**
 * The hops of one ring, or of all the rings of an axis.
 *
 * @param longest the hops of the longest step
 * @param total the hops of all steps
 * @param longestOpen the longest step without the one that closes a ring
 * @param totalOpen the total without the steps that close the rings
 * @param steps the steps inside granules
 * @param crossings the steps from one granule to another
 */
public record RingCost(
    int longest, long total, int longestOpen, long totalOpen, long steps, long crossings) {
  static final RingCost NONE = new RingCost(0, 0, 0, 0, 0, 0);

  /** A ring moves at the pace of its longest step, so that counts first. */
  static final Comparator<RingCost> CHEAPEST_FIRST =
      Comparator.comparingInt(RingCost::longest).thenComparingLong(RingCost::total);

  static RingCost of(int[] ring, IntBinaryOperator hops) {
    if (ring.length == 1) {
      return NONE;
    }
    int longest = 0;
    long total = 0;
    for (int i = 1; i < ring.length; i++) {
      int step = hops.applyAsInt(ring[i - 1], ring[i]);
      longest = Math.max(longest, step);
      total += step;
    }
    int closing = hops.applyAsInt(ring[ring.length - 1], ring[0]);
    return new RingCost(
        Math.max(longest, closing), total + closing, longest, total, ring.length, 0);
  }

  RingCost plus(RingCost other) {
    return new RingCost(
        Math.max(longest, other.longest),
        total + other.total,
        Math.max(longestOpen, other.longestOpen),
        totalOpen + other.totalOpen,
        steps + other.steps,
        crossings + other.crossings);
  }

  RingCost times(int rings) {
    return new RingCost(
        longest, total * rings, longestOpen, totalOpen * rings, steps * rings, crossings * rings);
  }

  /**
   * Whether this is no worse than a bound by any measure. A ring that goes on into another granule
   * leaves instead of closing, so there the open path must be no worse either.
   */
  boolean isWithin(RingCost bound, boolean leavesGranule) {
    return longest <= bound.longest
        && total <= bound.total
        && crossings <= bound.crossings
        && (!leavesGranule || (longestOpen <= bound.longestOpen && totalOpen <= bound.totalOpen));
  }
}
