package dev.weft.bootstrap;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collection;

/** Builds a side-channel message, which {@link Decoder} reads. */
public final class Encoder {
  private ByteBuffer buffer = ByteBuffer.allocate(96);

  public Encoder putByte(int value) {
    room(1).put((byte) value);
    return this;
  }

  public Encoder putFlag(boolean value) {
    return putByte(value ? 1 : 0);
  }

  public Encoder putInt(int value) {
    room(Integer.BYTES).putInt(value);
    return this;
  }

  public Encoder putLong(long value) {
    room(Long.BYTES).putLong(value);
    return this;
  }

  public Encoder putBytes(byte[] value) {
    room(Integer.BYTES + value.length).putInt(value.length).put(value);
    return this;
  }

  public Encoder putText(String value) {
    return putBytes(value.getBytes(StandardCharsets.UTF_8));
  }

  public Encoder putRanks(Collection<Integer> ranks) {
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
