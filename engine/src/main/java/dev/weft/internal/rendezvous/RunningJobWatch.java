package dev.weft.internal.rendezvous;

/**
 * Lets an elastic rank look for live members of its job while it takes part in a rendezvous. If it
 * finds one, it is a replacement, and the other ranks will never come.
 */
public interface RunningJobWatch {
  /** Whether the rendezvous should be given up. Any thread may ask. */
  boolean hasFoundMember();

  /** A member has told this rank, a coordinator, where it listens. It must not block. */
  void heardOf(PeerAddress member);
}
