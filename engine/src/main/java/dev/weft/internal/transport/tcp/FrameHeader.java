package dev.weft.internal.transport.tcp;

import java.lang.foreign.ValueLayout;
import java.nio.ByteOrder;

/**
 * The header before each message's bytes: four little-endian words.
 *
 * <pre>
 *  0  mark: "WF" and a version (24 bits), stripes (8), the message's number on the link (32)
 *  8  stamp
 * 16  extent
 * 24  length
 * </pre>
 */
final class FrameHeader {
  static final ValueLayout.OfLong WORD =
      ValueLayout.JAVA_LONG_UNALIGNED.withOrder(ByteOrder.LITTLE_ENDIAN);
  static final int STAMP = 8;
  static final int EXTENT = 16;
  static final int LENGTH = 24;
  static final int BYTES = 32;

  private static final long FORMAT = 0x574601;

  private FrameHeader() {}

  static long mark(int stripes, int number) {
    return (FORMAT << 40) | ((long) stripes << 32) | Integer.toUnsignedLong(number);
  }

  static int stripes(long mark) {
    return (int) (mark >>> 32) & 0xff;
  }
}
