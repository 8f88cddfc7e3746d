package dev.weft.internal.transport.verbs;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.MemorySegment;

/**
 * A movable view of one 4 KiB frame.
 *
 * <pre>
 *  0 sequence    4 frames received    8 lane    16 kind    20 parts consumed    24 parts landed
 * 28 payload bytes    32 four words, whose meaning depends on the kind    64 payload
 * </pre>
 *
 * Counts travel as their low 32 bits.
 */
final class VerbsFrame {
  static final int BYTES = 64;
  static final int PAYLOAD_BYTES = Fabric.UNIT_BYTES - BYTES;

  /** Only returns frame credits. */
  static final int CREDIT = 0;

  /** The sender's bulk queue pairs. Word 0: their epoch. Payload: their endpoints. */
  static final int ROUTE = 1;

  /** The sender's transport is closing. */
  static final int DISCONNECT = 2;

  static final int OPEN = 3;

  /** Word 0: 1 if the lane was severed. */
  static final int CLOSE = 4;

  /** Only returns a lane's credits. */
  static final int ACKNOWLEDGE = 5;

  /** A part of a message, in the payload. Words: stamp, extent, message length, part length. */
  static final int INLINE = 6;

  /**
   * A part that waits in the caller's memory to be asked for. Words as for {@link #INLINE}, then 1
   * if the message will be read through peek.
   */
  static final int OFFER_DIRECT = 7;

  /** A part that waits in a staging frame to be asked for. Words as for {@link #OFFER_DIRECT}. */
  static final int OFFER_STAGED = 8;

  /** Asks for a chunk of an offered part. The words are named by {@link BulkChannel}. */
  static final int REQUEST = 9;

  /** Asks for a seal with no chunk before it. Words as for {@link #REQUEST}. */
  static final int ECHO = 10;

  static final int SEQUENCE = 0;
  static final int RECEIVED = 4;
  static final int KIND = 16;
  static final int CONSUMED = 20;
  static final int LANDED = 24;
  static final int PAYLOAD_LENGTH = 28;

  private static final int LANE = 8;
  private static final int WORDS = 32;

  private final MemorySegment memory;
  private long start;

  VerbsFrame(MemorySegment memory) {
    this.memory = memory;
  }

  VerbsFrame moveTo(long offset) {
    start = offset;
    return this;
  }

  int get(int field) {
    return memory.get(JAVA_INT, start + field);
  }

  void set(int field, long value) {
    memory.set(JAVA_INT, start + field, (int) value);
  }

  /** A count's whole value, given a recent one. */
  long count(int field, long known) {
    int growth = get(field) - (int) known;
    return known + growth;
  }

  long lane() {
    return memory.get(JAVA_LONG, start + LANE);
  }

  void setLane(long lane) {
    memory.set(JAVA_LONG, start + LANE, lane);
  }

  /** Words from the fifth on lie in the payload. */
  long word(int index) {
    return memory.get(JAVA_LONG, start + WORDS + 8L * index);
  }

  void setWord(int index, long value) {
    memory.set(JAVA_LONG, start + WORDS + 8L * index, value);
  }

  MemorySegment memory() {
    return memory;
  }

  long payloadOffset() {
    return start + BYTES;
  }
}
