package dev.weft.internal.shrink;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;

/** The rules for which ranks may go on as a group. */
final class Quorum {
  private Quorum() {}

  /** More than half of the members, or the half with the first. Any two such sets overlap. */
  static boolean isMajority(Collection<Integer> ranks, List<Integer> members) {
    int twice = 2 * ranks.size();
    return twice > members.size()
        || (twice == members.size() && ranks.contains(members.getFirst()));
  }

  /** A majority, or any ranks if all the other members are proven to be out. */
  static boolean suffices(Collection<Integer> ranks, List<Integer> members, IntPredicate isOut) {
    Set<Integer> inside = new HashSet<>(ranks);
    return isMajority(inside, members)
        || (!inside.isEmpty()
            && members.stream().allMatch(m -> inside.contains(m) || isOut.test(m)));
  }

  /**
   * Drops ranks until all that remain can hear each other, or the new group would fail at once. It
   * drops the most complained-about first, and of equals the last.
   */
  static List<Integer> connected(List<Integer> ranks, Map<Integer, List<Integer>> unheard) {
    List<Integer> left = new ArrayList<>(ranks);
    while (true) {
      Set<Integer> inside = new HashSet<>(left);
      Map<Integer, Integer> trouble = new HashMap<>();
      for (int rank : left) {
        for (int other : unheard.getOrDefault(rank, List.of())) {
          if (inside.contains(other)) {
            trouble.put(rank, trouble.getOrDefault(rank, 0) + 1);
            trouble.put(other, trouble.getOrDefault(other, 0) + 2);
          }
        }
      }
      if (trouble.isEmpty()) {
        return left;
      }
      Comparator<Integer> worst = Comparator.comparingInt(rank -> trouble.getOrDefault(rank, 0));
      Integer dropped = left.stream().max(worst.thenComparingInt(left::indexOf)).orElseThrow();
      left.remove(dropped);
    }
  }
}
