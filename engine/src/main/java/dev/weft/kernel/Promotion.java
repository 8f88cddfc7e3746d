package dev.weft.kernel;

import org.jspecify.annotations.Nullable;

/**
 * The way of some of a {@link Reducer}'s folds from plain loops to vector loops. Folds of two
 * inputs and of more are promoted apart, so that a job compiles only the loops that it uses.
 *
 * <p>The fields are written without a lock: kernels have no state, and a lost update costs only
 * time.
 */
final class Promotion {
  /** Plain loops do this much work before vector loops are worth their compilation. */
  private static final long BYTES_BEFORE_WARMING = 16 << 20;

  private static final long BYTES_BETWEEN_ATTEMPTS = 16L << 30;

  /** What a call counts for at least: short calls gain from vectors too, if there are many. */
  private static final int LEAST_BYTES_PER_CALL = 4096;

  final Reducer reducer;
  final boolean manyInputs;
  private @Nullable Wide granted;
  private long plainBytes;

  /** A compiled kernel that takes whole vectors of {@code step} bytes. */
  record Wide(Kernel kernel, int step) {}

  Promotion(Reducer reducer, boolean manyInputs) {
    this.reducer = reducer;
    this.manyInputs = manyInputs;
  }

  @Nullable Wide granted() {
    return granted;
  }

  void grant(Kernel kernel, int step) {
    granted = new Wide(kernel, step);
  }

  /** Makes the plain loops do much more work before the next attempt. */
  void postpone() {
    plainBytes = -BYTES_BETWEEN_ATTEMPTS;
  }

  /** Counts work done by plain loops, and asks for vector loops once it adds up. */
  void earn(int bytes) {
    long before = plainBytes;
    if (before < BYTES_BEFORE_WARMING) {
      long after = before + Math.max(bytes, LEAST_BYTES_PER_CALL);
      plainBytes = after;
      if (after >= BYTES_BEFORE_WARMING) {
        Warmer.request(this);
      }
    }
  }
}
