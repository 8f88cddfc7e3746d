package dev.weft.internal.control;

/** What a member has itself seen of a peer. What other members report is no part of it. */
public enum PeerState {
  /** Nothing suggests that it has failed. */
  PRESENT,
  /** It has not answered within the liveness limit. It may come back. */
  SILENT,
  /** Its connection ended, and no new one could be made. It died, or it is cut off. */
  BROKEN,
  /** Its port refused the first connection. It has left, died, or is cut off. */
  UNREACHABLE,
  /** This host's kernel shows that it ended without leaving the job. */
  DEAD,
  /** It said goodbye. */
  LEFT,
  /** This host's kernel shows that it had ended before the first connection to it. */
  ABSENT;

  /** Whether it is proven never to act in this job again. */
  public boolean isGone() {
    return this == DEAD || this == LEFT || this == ABSENT;
  }

  /** Whether waiting for it is of no use. Unless it is gone, it may be alive elsewhere. */
  public boolean isLost() {
    return this != PRESENT && this != SILENT;
  }
}
