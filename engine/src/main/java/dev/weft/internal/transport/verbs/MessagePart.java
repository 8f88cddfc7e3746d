package dev.weft.internal.transport.verbs;

/** The header of one part of an incoming message, copied from its frame. Instances are reused. */
final class MessagePart {
  /**
   * {@link VerbsFrame#INLINE}, {@link VerbsFrame#OFFER_DIRECT} or {@link VerbsFrame#OFFER_STAGED}.
   */
  int kind;

  /** The message's number on its link. */
  long message;

  /** Whether an offer goes to a frame whatever the reader does, and so need not wait for it. */
  boolean early;

  long stamp;
  long extent;
  long messageLength;
  long offsetInMessage;
  long bytes;
}
