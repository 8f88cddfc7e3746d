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
    return Implementation.join(config, false);
  }

  /**
   * Joins the elastic job that the launcher's environment describes; see {@link #join(Config)}.
   *
   * @return the group of all ranks, which the caller closes
   */
  public static Group join() {
    return join(Config.builder().build());
  }

  /**
   * Joins an elastic job, which is one that can {@linkplain Group#grow grow}. If members of the job
   * are running, this rank is a newcomer, and blocks until they admit it. Otherwise it starts the
   * job with the other ranks, as {@link #init(Config)} does. So a rank that replaces a lost one
   * needs only the settings that the lost one had.
   *
   * @param config the settings; what it leaves unset comes from its environment
   * @return the group of all ranks, which the caller closes
   * @throws IllegalArgumentException if the settings are incomplete or malformed, or differ from
   *     the members'
   * @throws WeftException if the job does not form, has ended, or does not admit this rank within
   *     {@code WEFT_JOIN_TIMEOUT}
   */
  public static Group join(Config config) {
    if (config == null) {
      throw new IllegalArgumentException("config is null; call Weft.join() to use the environment");
    }
    return Implementation.join(config, true);
  }
}
