package dev.weft.internal.transport.verbs.ibv;

import java.time.Duration;

/** How long a reliable queue pair goes on sending a packet that nobody acknowledges. */
final class Retries {
  /** The count that means no limit to the retries after a receiver was not ready. */
  static final byte ENDLESS = 7;

  /** Each try lasts this long, times 2 to the power of the queue pair's timeout. */
  private static final long UNIT_NANOS = 4096;

  /** About four seconds. */
  private static final byte SHORTEST_TIMEOUT = 20;

  private static final byte LONGEST_TIMEOUT = 31;

  private Retries() {}

  /** The retries outlast a pause of the peer's whole host, such as that of a virtual machine. */
  static byte timeoutFor(Duration liveness, int retries) {
    int tries = Math.max(retries, 1);
    byte timeout = SHORTEST_TIMEOUT;
    while (timeout < LONGEST_TIMEOUT && tries * (UNIT_NANOS << timeout) < liveness.toNanos()) {
      timeout++;
    }
    return timeout;
  }
}
