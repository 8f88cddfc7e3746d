package dev.weft.internal.rendezvous;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;

/**
 * Where a group stands in the one line of groups that an elastic job goes through. An epoch only
 * ever loses members, so two groups with the same epoch and size have the same members.
 */
public record GroupPosition(long epoch, int size) {
  /** Comes before every group. */
  public static final GroupPosition NONE = new GroupPosition(0, 0);

  public boolean isAfter(GroupPosition other) {
    return epoch == other.epoch ? size < other.size : epoch > other.epoch;
  }

  public MessageEncoder encode(MessageEncoder out) {
    return out.putLong(epoch).putInt(size);
  }

  public static GroupPosition decode(MessageDecoder in) {
    return new GroupPosition(in.getLong(), in.getInt());
  }
}
