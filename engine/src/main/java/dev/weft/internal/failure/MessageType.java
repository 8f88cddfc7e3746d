package dev.weft.internal.failure;

import dev.weft.internal.net.MessageEncoder;

/** What coordinators tell each other about a group. The order is part of the protocol. */
enum MessageType {
  /** The group has failed. Every rank passes it on once. */
  FAILED,
  /** The sender makes no more calls in the group. */
  DEPARTED,
  /** The sender waits, and wants any news of the group that it may have missed. */
  WAITING,
  /** Some rank is looking for the culprit, so others need not. Every rank passes it on once. */
  DIAGNOSING,
  /** An {@code AgreementMessage} about the survivors follows. */
  AGREEMENT,
  /** The sender's JVM is exiting, and it will form no new group. It is about no group. */
  EXITING,
  /** The sender is closing a failed group, and has proof that these ranks have ended. */
  WITNESSED,
  /** The question of a {@link StatusQuery}, and the answer. Both begin with its number. */
  ASK_STATUS,
  STATUS;

  MessageEncoder about(long group) {
    return new MessageEncoder().putByte(ordinal()).putLong(group);
  }
}
