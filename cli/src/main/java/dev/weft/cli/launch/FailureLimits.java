package dev.weft.cli.launch;

import java.time.Duration;

/**
 * How many failed ranks a launcher puts up with, and how long it waits for those that it ends.
 *
 * @param restarts how many are started again
 * @param failures how many more the job may go on without
 * @param leaving the time between TERM and KILL for a member of an elastic job, which first
 *     finishes its step
 */
public record FailureLimits(int restarts, int failures, Duration leaving) {
  public static final int DEFAULT_LEAVING_SECONDS = 30;

  /** The first failure ends the job. */
  public static final FailureLimits NONE =
      new FailureLimits(0, 0, Duration.ofSeconds(DEFAULT_LEAVING_SECONDS));
}
