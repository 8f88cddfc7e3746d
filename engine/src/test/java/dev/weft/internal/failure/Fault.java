package dev.weft.internal.failure;

import java.util.Random;

/** What a {@link Trial} does to its victim, and in what share of the trials. */
enum Fault {
  ABORT(14),
  INTERRUPT(14),
  CLOSE_IN_CALL(12),
  LEAVE(12),
  MISMATCH(14),
  CLOSE_ARENA(10),
  NEVER_CALL(5),
  LOSE_MESSAGE(5),
  FAIL_COMPLETION(5),
  UNPLUG(2),
  SIGKILL(5),
  SIGSTOP(2);

  private final int percent;

  Fault(int percent) {
    this.percent = percent;
  }

  static Fault pick(Random random) {
    int left = random.nextInt(100);
    for (Fault fault : values()) {
      left -= fault.percent;
      if (left < 0) {
        return fault;
      }
    }
    throw new AssertionError("the shares add up to less than 100");
  }

  boolean isFabrics() {
    return this == LOSE_MESSAGE || this == FAIL_COMPLETION || this == UNPLUG;
  }

  boolean isSignal() {
    return this == SIGKILL || this == SIGSTOP;
  }

  /** Only a timeout may show it, and with a short one a busy machine can fail the innocent. */
  boolean needsTimeout() {
    return isFabrics() || this == NEVER_CALL || this == SIGSTOP;
  }

  boolean removesVictim() {
    return isSignal() || this == CLOSE_IN_CALL || this == LEAVE || this == NEVER_CALL;
  }
}
