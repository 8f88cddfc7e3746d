package dev.weft.train;

import dev.weft.Group;
import dev.weft.ReduceOp;
import java.util.Arrays;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The one collective that ends each step of an elastic job. Any member's wish is everybody's. */
final class StepVote {
  enum Wish {
    COMMIT,
    STOP,
    LEAVE,
    GROW,
    STOP_WAITING
  }

  private static final int STEPS = Wish.values().length;
  private static final long[] NO_WISHES = new long[STEPS];
  private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

  private final long[] values = new long[STEPS + 2];

  /** The time between two votes of members that only wait for newcomers. */
  static void pause() {
    LockSupport.parkNanos(PAUSE_NANOS);
  }

  void put(Wish wish, boolean wished) {
    values[wish.ordinal()] = wished ? 1 : 0;
  }

  /** Returns whether every member's run ends after the same number of steps. */
  boolean cast(Group group, long steps) {
    values[STEPS] = steps;
    values[STEPS + 1] = -steps;
    group.allReduce(values, ReduceOp.MAX);
    return values[STEPS] == -values[STEPS + 1];
  }

  boolean has(Wish wish) {
    return values[wish.ordinal()] != 0;
  }

  boolean hasAny() {
    return Arrays.mismatch(values, 0, STEPS, NO_WISHES, 0, STEPS) >= 0;
  }
}
