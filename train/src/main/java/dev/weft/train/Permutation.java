package dev.weft.train;

/**
 * A seeded shuffle of the numbers below a size that needs no memory: a Feistel network shuffles a
 * larger range, and is applied again until its result is in range. Resumed jobs rely on its order,
 * so that must not change between releases.
 */
final class Permutation {
  private static final int ROUNDS = 8;
  private static final long GOLDEN_RATIO = 0x9e37_79b9_7f4a_7c15L;

  /** Narrower halves would make some orders of a small set much likelier than others. */
  private static final int LEAST_HALF_BITS = 4;

  private final long size;
  private final long key;
  private final int halfBits;

  Permutation(long size, long seed, long epoch) {
    this.size = size;
    key = mix(mix(seed + GOLDEN_RATIO) + epoch);
    halfBits = Math.max(LEAST_HALF_BITS, (65 - Long.numberOfLeadingZeros(size - 1)) / 2);
  }

  long at(long position) {
    long mask = (1L << halfBits) - 1;
    long value = position;
    do {
      long left = value >>> halfBits;
      long right = value & mask;
      for (int round = 1; round <= ROUNDS; round++) {
        long mixed = left ^ (mix(key + round * GOLDEN_RATIO + right) & mask);
        left = right;
        right = mixed;
      }
      value = left << halfBits | right;
    } while (Long.compareUnsigned(value, size) >= 0);
    return value;
  }

  /** The finalizer of SplitMix64. */
  private static long mix(long bits) {
    bits = (bits ^ (bits >>> 30)) * 0xbf58_476d_1ce4_e5b9L;
    bits = (bits ^ (bits >>> 27)) * 0x94d0_49bb_1331_11ebL;
    return bits ^ (bits >>> 31);
  }
}
