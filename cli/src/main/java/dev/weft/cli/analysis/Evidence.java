package dev.weft.cli.analysis;

import java.util.Locale;

/** What the dumps show of a cause's culprits. */
public enum Evidence {
  /** Their arguments differ from the others'. */
  ARGUMENTS_DIFFER,
  /** They did not make a call in time, and nothing held them up. */
  NEVER_CALLED,
  /** They left the job in good order while they were still needed. */
  LEFT_EARLY,
  /** They queued a call, and it did not start although nothing held it up. */
  NEVER_STARTED,
  /** They show a call as unfinished that their peers have finished. */
  NEVER_FINISHED,
  /** They have no current dump. */
  NO_DUMP,
  /** They wait for ranks that wait for them. */
  CYCLE,
  /** The job itself named them when it failed. */
  REPORTED,
  /** The dumps single out no rank. */
  NONE;

  /** The name in reports. */
  public String label() {
    return name().toLowerCase(Locale.ROOT);
  }
}
