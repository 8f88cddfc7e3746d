package dev.weft.internal.net;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/**
 * Reads a control message. Any bytes give either values in range or a {@link MalformedException},
 * and no length is believed beyond the bytes that are really there.
 */
public final class MessageDecoder {
  /** A message breaks the protocol. */
  public static final class MalformedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public MalformedException(String reason) {
      super(reason);
    }
  }

  private final ByteBuffer buffer;

  public MessageDecoder(byte[] message) {
    buffer = ByteBuffer.wrap(message);
  }

  /** How many bytes are unread. */
  int remaining() {
    return buffer.remaining();
  }

  public int getByte() {
    return Byte.toUnsignedInt(need(1).get());
  }

  public boolean getFlag() {
    return getByte() != 0;
  }

  /** The choice whose index is the next byte. */
  public <T> T getChoice(T[] choices) {
    return choices[inRange(getByte(), choices.length)];
  }

  public int getInt() {
    return need(Integer.BYTES).getInt();
  }

  /** A number from 0 up to, but not including, the bound. */
  public int getBelow(int bound) {
    return inRange(getInt(), bound);
  }

  /** The number of items that follow, each of at least one byte. */
  public int getCount() {
    int count = getInt();
    return inRange(count, buffer.remaining() + 1);
  }

  public long getLong() {
    return need(Long.BYTES).getLong();
  }

  public byte[] getBytes() {
    byte[] bytes = new byte[getCount()];
    buffer.get(bytes);
    return bytes;
  }

  public String getText() {
    return new String(getBytes(), StandardCharsets.UTF_8);
  }

  public List<Integer> getRanks(int worldSize) {
    List<Integer> ranks = new ArrayList<>();
    for (int left = getCount(); left > 0; left--) {
      ranks.add(getBelow(worldSize));
    }
    return ranks;
  }

  /** A count, and as many items. */
  public <T> List<T> getList(Function<MessageDecoder, T> item) {
    List<T> items = new ArrayList<>();
    for (int left = getCount(); left > 0; left--) {
      items.add(item.apply(this));
    }
    return items;
  }

  private ByteBuffer need(int bytes) {
    if (buffer.remaining() < bytes) {
      throw new MalformedException("a message is cut short");
    }
    return buffer;
  }

  private static int inRange(int value, int bound) {
    if (value < 0 || value >= bound) {
      throw new MalformedException("a message holds " + value + " where the limit is " + bound);
    }
    return value;
  }
}
