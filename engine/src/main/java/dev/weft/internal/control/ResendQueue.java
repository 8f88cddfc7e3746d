package dev.weft.internal.control;

import dev.weft.internal.net.FramedSocket;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The frames that a peer has not acknowledged, numbered from 1. A new connection carries them all
 * again, so a reset loses nothing.
 */
final class ResendQueue {
  private static final int NUMBER_OFFSET = 1;

  private final List<byte[]> frames = new ArrayList<>();
  private long acknowledged;
  private int written;

  /** Begins a frame, with room for its number. */
  static MessageEncoder frame(int type) {
    return new MessageEncoder().putByte(type).putLong(0);
  }

  /** Numbers the frame and queues it, unless that was done before. */
  void add(byte[] frame) {
    ByteBuffer fields = ByteBuffer.wrap(frame);
    if (fields.getLong(NUMBER_OFFSET) == 0) {
      frames.add(frame);
      fields.putLong(NUMBER_OFFSET, acknowledged + frames.size());
    }
  }

  void acknowledge(long number) {
    if (number > acknowledged + frames.size()) {
      throw new MessageDecoder.MalformedException("it acknowledged a frame that was never sent");
    }
    if (number > acknowledged) {
      int count = (int) (number - acknowledged);
      frames.subList(0, count).clear();
      written = Math.max(0, written - count);
      acknowledged = number;
    }
  }

  void writeTo(FramedSocket connection) {
    for (; written < frames.size(); written++) {
      connection.send(frames.get(written));
    }
  }

  boolean isWritten() {
    return written == frames.size();
  }

  void rewind() {
    written = 0;
  }

  void clear() {
    acknowledge(acknowledged + frames.size());
  }
}
