package dev.weft.internal.algorithm;

import java.util.stream.IntStream;

/** The ranks that one algorithm runs over: a whole group, or one level of it. */
final class RankSubset {
  private final int[] ranks;
  private final int me;

  RankSubset(int[] ranks, int myRank) {
    this.ranks = ranks;
    this.me = positionOf(myRank);
  }

  static RankSubset ofAll(int size, int myRank) {
    return new RankSubset(IntStream.range(0, size).toArray(), myRank);
  }

  int size() {
    return ranks.length;
  }

  /** This rank's position in the subset. */
  int me() {
    return me;
  }

  /** The group rank at a position, which wraps round. */
  int rank(int position) {
    return ranks[wrap(position)];
  }

  int wrap(int position) {
    return position >= 0 && position < ranks.length
        ? position
        : Math.floorMod(position, ranks.length);
  }

  int positionOf(int rank) {
    for (int position = 0; position < ranks.length; position++) {
      if (ranks[position] == rank) {
        return position;
      }
    }
    return -1;
  }
}
