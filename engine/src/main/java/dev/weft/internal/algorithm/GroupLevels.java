package dev.weft.internal.algorithm;

import java.util.Arrays;

/**
 * Divides a group into sets of ranks, for {@link WideReductions}. The first few ranks of every set
 * are its <em>owners</em>. Each owner folds one share of its set's values, and then reduces that
 * with the owners of the same share in the other sets.
 */
final class GroupLevels {
  /** The group ranks in each set. */
  final int[][] sets;

  /** How many owners each set has, which is the size of the smallest. */
  final int owners;

  /** This rank's set. */
  final RankSubset inner;

  /** The owners of one share, a rank from each set. Only an owner is a member. */
  final RankSubset outer;

  /** Takes the set of each rank, numbered from 0 without gaps. */
  GroupLevels(int[] setOfRank, int rank) {
    int[] sizes = new int[Arrays.stream(setOfRank).max().orElseThrow() + 1];
    for (int set : setOfRank) {
      sizes[set]++;
    }
    owners = Arrays.stream(sizes).min().orElseThrow();
    sets = Arrays.stream(sizes).mapToObj(int[]::new).toArray(int[][]::new);
    for (int other = setOfRank.length - 1; other >= 0; other--) {
      sets[setOfRank[other]][--sizes[setOfRank[other]]] = other;
    }
    inner = new RankSubset(sets[setOfRank[rank]], rank);
    int share = ownerOf(inner.me());
    outer = new RankSubset(Arrays.stream(sets).mapToInt(set -> set[share]).toArray(), rank);
  }

  boolean isOwner() {
    return inner.me() < owners;
  }

  /** In a reduce-scatter, the owner that works on the block of the rank at a position in a set. */
  int ownerOf(int position) {
    return position % owners;
  }

  /** The most blocks of a reduce-scatter that one owner works on. */
  int mostBlocks() {
    int blocks = 0;
    for (int[] set : sets) {
      blocks += Math.ceilDiv(set.length, owners);
    }
    return blocks;
  }
}
