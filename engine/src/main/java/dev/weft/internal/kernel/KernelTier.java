package dev.weft.internal.kernel;

import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * The way of some of a {@link KernelDispatcher}'s folds from plain loops to vector loops. Folds of
 * two inputs and of more are promoted apart, so that a job compiles only the loops that it uses.
 *
 * <p>The fields are written without a lock: kernels have no state, and a lost update costs only
 * time.
 */
final class KernelTier {
  /** Enough for a compilation on a free core. */
  private static final long LONGEST_WAIT_NANOS = TimeUnit.MILLISECONDS.toNanos(400);

  /** Plain loops do this much work before vector loops are worth their compilation. */
  private static final long BYTES_BEFORE_WARMING = 4 << 20;

  private static final long BYTES_BETWEEN_ATTEMPTS = 16L << 30;

  /** What a call counts for at least: short calls gain from vectors too, if there are many. */
  private static final int LEAST_BYTES_PER_CALL = 8192;

  /** From here a call waits for loops that are being compiled. */
  private static final long SHORTEST_WAITING = 64 << 10;

  /** From here a single call is reason enough to compile them. */
  private static final long SHORTEST_ASKING = 1 << 20;

  /** Shorter inputs cannot fill a vector of any width. */
  private static final int SHORTEST_VECTOR = 16;

  final KernelDispatcher dispatcher;
  final List<LoopVariant> shapes;
  private Kernel kernel;
  private boolean granted;
  private boolean worthWaiting = true;
  private long bytesToEarn = BYTES_BEFORE_WARMING;

  KernelTier(KernelDispatcher dispatcher, Kernel plain, List<LoopVariant> shapes) {
    this.dispatcher = dispatcher;
    this.kernel = plain;
    this.shapes = shapes;
  }

  /** The best kernel so far. */
  Kernel kernel() {
    return kernel;
  }

  boolean isGranted() {
    return granted;
  }

  void grant(Kernel better) {
    kernel = better;
    granted = true;
    worthWaiting = false;
    bytesToEarn = 0;
  }

  /** Makes the plain loops do much more work before the next attempt. */
  void postpone() {
    worthWaiting = false;
    bytesToEarn = BYTES_BETWEEN_ATTEMPTS;
  }

  /** Lets the warmer go first if plain loops would take a while over so many bytes. */
  void expect(long bytes, long patienceNanos) {
    if (worthWaiting && bytes >= SHORTEST_WAITING) {
      if (bytes >= SHORTEST_ASKING) {
        KernelWarmer.request(this);
      }
      awaitBriefly(patienceNanos);
    }
  }

  /** Waits while the warmer is at work, unless that was in vain before. An interrupt stays set. */
  void awaitBriefly(long patienceNanos) {
    try {
      if (worthWaiting && !KernelWarmer.await(this, Math.min(patienceNanos, LONGEST_WAIT_NANOS))) {
        worthWaiting = false;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Counts finished work, and asks for vector loops once it adds up. */
  void earn(long bytes) {
    long before = bytesToEarn;
    if (before > 0 && bytes >= SHORTEST_VECTOR) {
      long after = before - Math.max(bytes, LEAST_BYTES_PER_CALL);
      bytesToEarn = after;
      if (after <= 0) {
        KernelWarmer.request(this);
      }
    }
  }
}
