package dev.weft.internal.shrink;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.List;

/**
 * What a member brings to the agreement, from which the leader makes its {@link Successor}.
 *
 * @param epoch the epoch that it has set up with newcomers, or {@link Successor#SAME_EPOCH}
 * @param cutFrom the peers to which its RDMA cable is cut, and which it can reach by TCP
 * @param unusable the peers that answer its pings, but to which no data gets through
 */
public record Readiness(long epoch, List<Integer> cutFrom, List<Integer> unusable) {
  public static final Readiness PLAIN = new Readiness(Successor.SAME_EPOCH, List.of(), List.of());

  MessageEncoder encode(MessageEncoder out) {
    return out.putLong(epoch).putRanks(cutFrom).putRanks(unusable);
  }

  static Readiness decode(MessageDecoder in, int worldSize) {
    return new Readiness(in.getLong(), in.getRanks(worldSize), in.getRanks(worldSize));
  }
}
