package dev.weft.internal.config;

import java.time.Duration;

/**
 * The time limits of a job.
 *
 * @param timeout how long a call may wait for a peer
 * @param liveness how long a peer may be silent before it counts as lost
 * @param joinTimeout how long a rank waits for the others to form a group
 */
public record JobSettings(Duration timeout, Duration liveness, Duration joinTimeout) {
  /** The size of the largest job. */
  public static final int MOST_RANKS = 1 << 20;

  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);
  private static final Duration DEFAULT_LIVENESS = Duration.ofMinutes(1);

  static JobSettings read(Variables variables) {
    Duration timeout = variables.duration("WEFT_TIMEOUT", DEFAULT_TIMEOUT);
    return new JobSettings(
        timeout,
        variables.duration("WEFT_LIVENESS", DEFAULT_LIVENESS),
        variables.duration("WEFT_JOIN_TIMEOUT", timeout));
  }
}
