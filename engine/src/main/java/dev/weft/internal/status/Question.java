package dev.weft.internal.status;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;

/**
 * The one frame that an observer sends on a connection.
 *
 * @param subject what it wants to know
 * @param patienceNanos how long a rank may take to greet
 * @param forwardTo the rank that is to answer through the one that is asked, or {@link #NOBODY}
 */
record Question(Subject subject, long patienceNanos, int forwardTo) {
  static final int NOBODY = -1;

  /** A rank that has greeted is running, and may need this many times as long for its answer. */
  private static final int ANSWER_PER_GREETING = 10;

  /** The order is part of the protocol. */
  enum Subject {
    MEMBERS,
    SNAPSHOT,
    DUMP
  }

  /** How long the whole exchange may take. */
  long limitNanos() {
    return patienceNanos * (forwardTo == NOBODY ? ANSWER_PER_GREETING : ANSWER_PER_GREETING + 2);
  }

  Question forwardedTo(int rank) {
    return new Question(subject, patienceNanos, rank);
  }

  byte[] encode() {
    MessageEncoder out = new MessageEncoder().putByte(subject.ordinal());
    return out.putLong(patienceNanos).putInt(forwardTo).toBytes();
  }

  static Question decode(MessageDecoder in) {
    return new Question(in.getChoice(Subject.values()), in.getLong(), in.getInt());
  }
}
