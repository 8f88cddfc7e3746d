package dev.weft.internal.blame;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Finds the odd ones out among voters that should all have given the same value.
 *
 * @param <K> a value
 * @param <V> a voter
 */
public final class MajorityVote<K, V> {
  private final Map<K, List<V>> voters = new LinkedHashMap<>();

  public void add(V voter, K value) {
    voters.computeIfAbsent(value, _ -> new ArrayList<>()).add(voter);
  }

  /** Who gave each value, in the order in which the values first came. */
  public Map<K, List<V>> byValue() {
    return voters;
  }

  /** The voters of each value, the most numerous first. */
  public List<List<V>> largestFirst() {
    return voters.values().stream().sorted(Comparator.comparingInt(same -> -same.size())).toList();
  }

  public boolean differs() {
    return voters.size() > 1;
  }

  /** Whether no value has more voters than another one, so that nobody can be cleared. */
  public boolean isTie() {
    List<List<V>> sorted = largestFirst();
    return sorted.size() < 2 || sorted.get(0).size() == sorted.get(1).size();
  }

  /** Everyone but the voters of the commonest value, or on a tie everyone. */
  public List<V> suspects() {
    return largestFirst().stream().skip(isTie() ? 0 : 1).flatMap(List::stream).toList();
  }
}
