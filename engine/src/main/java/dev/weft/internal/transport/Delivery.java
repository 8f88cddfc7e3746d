package dev.weft.internal.transport;

/**
 * Tells whether the peer holds the bytes that a link has taken from its sender. The peer need not
 * have read them yet. It outlives the link, and is safe for any thread.
 */
public interface Delivery {
  /** What is known of the data. */
  enum Status {
    DELIVERED,
    /** The peer has not said how much it holds. */
    UNCONFIRMED,
    /** The peer has said that some is missing. It may have to read before the rest can come. */
    INCOMPLETE,
    /** The peer ended the link before all had come. */
    REFUSED,
    /** The link broke before the peer had confirmed all. */
    BROKEN
  }

  /** A mark that grows with everything that the link takes, from 0. */
  long sent();

  /** The mark up to which the peer is known to hold the data. */
  long confirmed();

  /** The status of all that was sent up to a mark. It may lag until {@link #refresh}. */
  Status status(long mark);

  /** Asks for news, without blocking. */
  default void refresh() {}

  /** Tells a peer that asks that this end will read no more, although the link is open. */
  default void stopReceiving() {}

  /** Why the link broke, once the status is {@link Status#BROKEN}. */
  String breakage();
}
