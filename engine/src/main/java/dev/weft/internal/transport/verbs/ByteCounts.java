package dev.weft.internal.transport.verbs;

import java.util.concurrent.atomic.AtomicLongArray;

/** Counts one rank's payload bytes by the way they moved. Safe for use by several threads. */
@SuppressWarnings("EnumOrdinal") // The ordinals index a private array.
public final class ByteCounts {
  /** A way for a byte to leave or to arrive. */
  public enum Way {
    /** Copied into a 4 KiB frame, as small messages are. */
    SENT_INLINE,
    /** Copied into a staging frame. */
    SENT_STAGED,
    /** Read by the device from the caller's memory. */
    SENT_DIRECT,
    /** Arrived in a 4 KiB frame. */
    RECEIVED_INLINE,
    /** Copied from a staging frame to the caller's memory. */
    RECEIVED_STAGED,
    /** Read where it landed, as the operand of a reduction is. */
    RECEIVED_IN_FRAME,
    /** Written by the device to the caller's memory. */
    RECEIVED_DIRECT
  }

  private final AtomicLongArray bytes = new AtomicLongArray(Way.values().length);

  public long bytes(Way way) {
    return bytes.get(way.ordinal());
  }

  void add(Way way, long count) {
    bytes.addAndGet(way.ordinal(), count);
  }

  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    for (Way way : Way.values()) {
      text.append(text.isEmpty() ? "" : " ").append(way).append('=').append(bytes(way));
    }
    return text.toString();
  }
}
