package dev.weft.internal.shrink;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * What follows a group: the one value that its members agree on.
 *
 * @param survivors the members that go on
 * @param epoch the epoch in which they go on together with newcomers, or {@link #SAME_EPOCH}
 * @param cuts the pairs of survivors whose RDMA cable is cut
 */
public record Successor(List<Integer> survivors, long epoch, List<Cut> cuts) {
  /** The job does not grow. */
  public static final long SAME_EPOCH = 0;

  /** Stands for no value, in the first phase of a ballot. */
  static final Successor NONE = of(List.of());

  /**
   * A pair of world ranks.
   *
   * @param lower one of them
   * @param higher the other
   */
  public record Cut(int lower, int higher) {
    public static Cut between(int rank, int other) {
      return new Cut(Math.min(rank, other), Math.max(rank, other));
    }
  }

  static Successor of(List<Integer> survivors) {
    return new Successor(survivors, SAME_EPOCH, List.of());
  }

  /** The job grows only if no member is lost, and all have set up one and the same epoch. */
  static Successor of(
      List<Integer> survivors,
      List<Integer> members,
      Map<Integer, AgreementMessage.Reply> replies) {
    long epoch = survivors.size() == members.size() ? -1 : SAME_EPOCH;
    Set<Cut> cuts = new LinkedHashSet<>();
    for (int survivor : survivors) {
      Readiness own = Objects.requireNonNull(replies.get(survivor)).readiness();
      epoch = epoch < 0 || epoch == own.epoch() ? own.epoch() : SAME_EPOCH;
      for (int peer : own.cutFrom()) {
        // The port at the end of a direct cable also goes down when the peer's host does.
        if (survivors.contains(peer)) {
          cuts.add(Cut.between(survivor, peer));
        }
      }
    }
    return new Successor(survivors, epoch, List.copyOf(cuts));
  }

  public boolean grows() {
    return epoch != SAME_EPOCH;
  }

  boolean isNone() {
    return survivors.isEmpty();
  }

  MessageEncoder encode(MessageEncoder out) {
    out.putRanks(survivors).putLong(epoch).putInt(cuts.size());
    for (Cut cut : cuts) {
      out.putInt(cut.lower).putInt(cut.higher);
    }
    return out;
  }

  static Successor decode(MessageDecoder in, int worldSize) {
    List<Integer> survivors = in.getRanks(worldSize);
    long epoch = in.getLong();
    List<Cut> cuts = new ArrayList<>();
    for (int left = in.getCount(); left > 0; left--) {
      cuts.add(new Cut(in.getBelow(worldSize), in.getBelow(worldSize)));
    }
    return new Successor(survivors, epoch, cuts);
  }
}
