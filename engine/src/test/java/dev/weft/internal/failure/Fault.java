package dev.weft.internal.failure;

/** What a {@link Trial} does to its job, and in what share of the trials. */
enum Fault {
  ABORT(9),
  INTERRUPT(9),
  CLOSE_IN_CALL(8),
  LEAVE(8),
  MISMATCH(8),
  CLOSE_ARENA(7),
  NEVER_CALL(3),
  LOSE_MESSAGE(3),
  FAIL_COMPLETION(3),
  UNPLUG(1),
  SIGKILL(3),
  SIGSTOP(1),
  DROP(2),
  REJECT(2),
  RESET(3),
  DROP_ONE_WAY(2),
  REJECT_ONE_WAY(2),
  RESET_ONE_WAY(2),
  HEALED_PARTITION(4),
  HEAP(10),
  THREADS(5),
  DESCRIPTORS(5);

  private final int percent;

  Fault(int percent) {
    this.percent = percent;
  }

  /** Any 100 seeds in a row have every fault, in its share. The factor mixes their order. */
  static Fault of(long seed) {
    long left = (seed % 100) * 37 % 100;
    for (Fault fault : values()) {
      left -= fault.percent;
      if (left < 0) {
        return fault;
      }
    }
    throw new AssertionError("the shares add up to less than 100");
  }

  boolean isPartition() {
    return compareTo(DROP) >= 0 && compareTo(HEALED_PARTITION) <= 0;
  }

  boolean isExhaustion() {
    return this == HEAP || this == THREADS || this == DESCRIPTORS;
  }

  boolean isFabrics() {
    return this == LOSE_MESSAGE || this == FAIL_COMPLETION || this == UNPLUG;
  }

  boolean isSignal() {
    return this == SIGKILL || this == SIGSTOP;
  }

  /** Only a timeout may show it. */
  boolean needsTimeout() {
    return isFabrics() || this == NEVER_CALL || this == SIGSTOP;
  }

  boolean removesVictim() {
    return isSignal() || this == CLOSE_IN_CALL || this == LEAVE || this == NEVER_CALL;
  }
}
