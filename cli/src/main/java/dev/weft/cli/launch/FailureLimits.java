package dev.weft.cli.launch;

/**
 * How many failed ranks a launcher puts up with.
 *
 * @param restarts how many are started again
 * @param failures how many more the job may go on without
 */
public record FailureLimits(int restarts, int failures) {
  /** The first failure ends the job. */
  public static final FailureLimits NONE = new FailureLimits(0, 0);
}
