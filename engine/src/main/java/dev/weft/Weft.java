package dev.weft;

/** Joins this process, or this thread, to a job. */
public final class Weft {
  private Weft() {}

  /**
   * Joins the job that the launcher's environment describes, and blocks until every rank has
   * joined. With no launcher at all, the job has one rank.
   *
   * @return the group of all ranks, which the caller closes
   * @throws IllegalArgumentException if the environment is half set or malformed; the message names
   *     the variable
   * @throws WeftException if the job does not form
   */
  public static Group init() {
    return init(Config.builder().build());
  }

  /**
   * Joins a job with explicit settings, and blocks until every rank has joined. Several ranks may
   * live in one JVM.
   *
   * @param config the settings; what it leaves unset comes from its environment
   * @return the group of all ranks, which the caller closes
   * @throws IllegalArgumentException if the settings are incomplete or malformed
   * @throws WeftException if the job does not form
   */
  public static Group init(Config config) {
    if (config == null) {
      throw new IllegalArgumentException("config is null; call Weft.init() to use the environment");
    }
    return Implementation.join(config);
  }
}
