package dev.weft.internal.status;

/** What came of asking a rank. The order is part of the protocol. */
public enum Reach {
  ANSWERED,
  /** It runs, and said why it gives no answer. */
  REFUSED,
  /** Its host accepted the connection, but its process did not take it up. */
  MUTE,
  /** It no longer listens at its port. */
  CLOSED,
  /** Nothing came back from its host. */
  NO_CONTACT
}
