package dev.weft.internal.net;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;

/** Builds a control message, which {@link MessageDecoder} reads. */
public final class MessageEncoder {
  private ByteBuffer buffer = ByteBuffer.allocate(96);

  public MessageEncoder putByte(int value) {
    room(1).put((byte) value);
    return this;
  }

  public MessageEncoder putFlag(boolean value) {
    return putByte(value ? 1 : 0);
  }

  public MessageEncoder putInt(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  public MessageEncoder putLong(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  public MessageEncoder putBytes(byte[] value) {
    room(Integer.BYTES + value.length).putInt(value.length).put(value);
    return this;
  }

  public MessageEncoder putText(String value) {
    return putBytes(value.getBytes(StandardCharsets.UTF_8));
  }

  public MessageEncoder putRanks(Collection<Integer> ranks) {
    putInt(ranks.size());
    for (int rank : ranks) {
      putInt(rank);
    }
    return this;
  }

  public byte[] toBytes() {
    return Arrays.copyOf(buffer.array(), buffer.position());
  }

  private ByteBuffer room(int bytes) {
    if (buffer.remaining() < bytes) {
      int capacity = Math.max(2 * buffer.capacity(), buffer.position() + bytes);
      buffer = ByteBuffer.allocate(capacity).put(buffer.flip());
    }
    return buffer;
  }
}
