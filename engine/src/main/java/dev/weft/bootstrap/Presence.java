package dev.weft.bootstrap;

/** What a rank knows at first hand about another. */
public enum Presence {
  /** Nothing speaks against it. */
  PRESENT,
  /** It has not answered within the liveness limit. It may come back. */
  SILENT,
  /** Its connection was reset, and it is being dialled to learn whether it lives. */
  BROKEN,
  /** Its process ended without leaving the job. */
  DEAD,
  /** It left the job in good order. */
  LEFT,
  /** It was gone by the time it was first dialled, so how it went is not known. */
  ABSENT;

  /** Whether it is proven never to act in this job again. */
  public boolean isGone() {
    return this == DEAD || this == LEFT || this == ABSENT;
  }
}
