package dev.weft.internal.transport.verbs;

import java.nio.ByteBuffer;

/**
 * What a queue pair must know of the one at the other end.
 *
 * @param number the queue pair's number on its device
 * @param firstPacket the sequence number of the first packet that it sends
 * @param lid the port's InfiniBand address, or 0 on Ethernet
 * @param mtu the port's MTU, as an {@code ibv_mtu}
 * @param gidPrefix the first eight bytes of the port's GID, big-endian
 * @param gidSuffix the last eight
 */
public record Endpoint(
    int number, int firstPacket, int lid, int mtu, long gidPrefix, long gidSuffix) {
  public static final int BYTES = 32;

  public static Endpoint read(ByteBuffer in) {
    return new Endpoint(
        in.getInt(), in.getInt(), in.getInt(), in.getInt(), in.getLong(), in.getLong());
  }

  public void write(ByteBuffer out) {
    out.putInt(number).putInt(firstPacket).putInt(lid).putInt(mtu);
    out.putLong(gidPrefix).putLong(gidSuffix);
  }
}
