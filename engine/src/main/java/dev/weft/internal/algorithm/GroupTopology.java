package dev.weft.internal.algorithm;

import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * Tells which ranks of a group share memory, and whether they are cabled as a ring. A set of ranks
 * that share memory is an <em>island</em>. Everything here but the rank is the same on all members.
 */
public final class GroupTopology {
  private final int rank;
  private final int[] islands;
  private final int[] islandSizes;
  private final boolean ring;
  private final boolean reproducible;

  /**
   * Describes a group.
   *
   * @param islands for each rank, which set of ranks it shares memory with, numbered from 0 as they
   *     first occur
   * @param ring whether ranks should talk only to their two neighbours
   */
  public GroupTopology(int rank, int[] islands, boolean ring, boolean reproducible) {
    this.rank = rank;
    this.islands = islands.clone();
    this.islandSizes = new int[IntStream.of(islands).max().orElseThrow() + 1];
    for (int island : islands) {
      islandSizes[island]++;
    }
    this.ring = ring && islands.length > 2;
    this.reproducible = reproducible;
  }

  public int rank() {
    return rank;
  }

  public int size() {
    return islands.length;
  }

  public boolean isRing() {
    return ring;
  }

  boolean sharesMemory() {
    return islandSizes.length == 1;
  }

  /** Whether reductions must fold in rank order. */
  boolean isCanonical() {
    return reproducible || sharesMemory();
  }

  boolean hasTwoLevels() {
    return islandSizes.length > 1 && islandSizes.length < islands.length;
  }

  boolean hasEqualIslands() {
    return IntStream.of(islandSizes).allMatch(size -> size == islandSizes[0]);
  }

  RankSubset island() {
    return new RankSubset(ranks().filter(other -> islands[other] == islands[rank]).toArray(), rank);
  }

  /** The ranks that have this rank's position in their own islands. */
  RankSubset counterparts() {
    int[] seen = new int[islandSizes.length];
    int[] positions = new int[size()];
    for (int other = 0; other < size(); other++) {
      positions[other] = seen[islands[other]]++;
    }
    // Ordered by island, so that the ranks of every position fold the hosts in the same order.
    return new RankSubset(
        sorted(ranks().filter(other -> positions[other] == positions[rank])), rank);
  }

  /** The islands, or with one rank in each, runs of ranks that can afford links to each other. */
  GroupLevels levels() {
    if (hasTwoLevels()) {
      return new GroupLevels(islands, rank);
    }
    long sets = Math.ceilDiv(size(), AlgorithmTable.MESH_RANKS);
    return new GroupLevels(ranks().map(other -> (int) (other * sets / size())).toArray(), rank);
  }

  /** Everyone, ordered so that a chain enters and leaves each island once. */
  RankSubset byIsland() {
    return new RankSubset(ring ? ranks().toArray() : sorted(ranks()), rank);
  }

  private int[] sorted(IntStream members) {
    return members
        .boxed()
        .sorted(Comparator.comparingInt(other -> islands[other]))
        .mapToInt(Integer::intValue)
        .toArray();
  }

  private IntStream ranks() {
    return IntStream.range(0, size());
  }
}
