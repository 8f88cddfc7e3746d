package dev.weft.internal.blame;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * Who waits for whom. A wait needs some ranks, and each of those may be held up in waits of its
 * own. A rank that is needed and held up in none is a cause, and the others are consequences.
 *
 * @param <W> a wait, such as a call that has not ended
 */
public final class WaitGraph<W> {
  private final Function<W, Collection<Integer>> needs;
  private final BiFunction<Integer, W, List<W>> holdUps;

  /**
   * Describes a graph.
   *
   * @param needs the ranks that a wait needs
   * @param holdUps the waits that keep a rank from doing its part in the given one
   */
  public WaitGraph(
      Function<W, Collection<Integer>> needs, BiFunction<Integer, W, List<W>> holdUps) {
    this.needs = needs;
    this.holdUps = holdUps;
  }

  /** The given ranks of a wait and all that they depend on, nearest first, with their own waits. */
  public Map<Integer, List<W>> follow(W start, Collection<Integer> ranks) {
    Map<Integer, List<W>> reached = new LinkedHashMap<>();
    Deque<W> next = new ArrayDeque<>();
    visit(start, ranks, reached, next);
    while (!next.isEmpty()) {
      W wait = next.remove();
      visit(wait, needs.apply(wait), reached, next);
    }
    return reached;
  }

  private void visit(
      W wait, Collection<Integer> ranks, Map<Integer, List<W>> reached, Deque<W> next) {
    for (int rank : ranks) {
      if (!reached.containsKey(rank)) {
        List<W> own = holdUps.apply(rank, wait);
        reached.put(rank, own);
        next.addAll(own);
      }
    }
  }
}
