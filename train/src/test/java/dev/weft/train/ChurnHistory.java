package dev.weft.train;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * The commits that the ranks of a job report, each named by bits that differ in every try of a
 * step. They form a tree. A rank may commit just before it is lost while the others repeat the
 * step, which makes a leaf. A second branch that goes on is a second group, or a lost commit.
 */
final class ChurnHistory {
  private final Map<Long, Long> parents = new HashMap<>();
  private final Set<Long> extended = new HashSet<>();

  /** For each commit, the child that has children. */
  private final Map<Long, Long> heirs = new HashMap<>();

  /** Reports may come in any order. Returns whether the tree still has one branch. */
  boolean add(long parent, long commit) {
    parents.put(commit, parent);
    extended.add(parent);
    return isOnlyHeir(parent) && isOnlyHeir(commit);
  }

  int commits() {
    return parents.size();
  }

  private boolean isOnlyHeir(long commit) {
    Long parent = parents.get(commit);
    return parent == null
        || !extended.contains(commit)
        || heirs.computeIfAbsent(parent, _ -> commit) == commit;
  }
}
