package dev.weft.internal.recorder.dump;

/** How far a call had come when it was dumped. */
public enum CallState {
  SCHEDULED,
  STARTED,
  COMPLETED,
  FAILED,
  /** Over, with an unknown outcome: gloo records a timeout exactly like a success. */
  RETIRED,
  /** The entry has a state that this release does not know. */
  UNKNOWN;

  /** Whether the call was still queued or running. */
  public boolean isActive() {
    return this == SCHEDULED || this == STARTED;
  }

  /** Whether the call is known not to have succeeded so far. */
  public boolean isUnfinished() {
    return isActive() || this == FAILED;
  }
}
