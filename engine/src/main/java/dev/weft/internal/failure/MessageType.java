package dev.weft.internal.failure;

import dev.weft.internal.net.MessageEncoder;

/** What supervisors tell each other about a group. The order is part of the protocol. */
enum MessageType {
  /** The group has failed. Every rank passes it on once. */
  FAILED,
  /** The sender makes no more calls in the group. */
  DEPARTED,
  /** The sender waits, and wants any news of the group that it may have missed. */
  WAITING,
  /** Some rank is making an inquiry, so others need not. Every rank passes it on once. */
  INQUIRING,
  /** The sender has called shrink(), and waits for the other members. */
  SHRINKING,
  /** The survivors are agreed. Every member passes it on once. */
  DECIDED,
  /** The sender's JVM is exiting, and it will form no new group. It is about no group. */
  EXITING,
  ANSWER,
  /** Questions, which begin with the number of their {@link PeerQuery}. */
  ASK_STATUS,
  ASK_STANCE,
  ASK_PROMISE,
  ASK_VOTE;

  MessageEncoder about(long group) {
    return new MessageEncoder().putByte(ordinal()).putLong(group);
  }
}
