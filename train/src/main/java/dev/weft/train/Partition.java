package dev.weft.train;

/**
 * Divides an array among any number of ranks. {@link ShardedOptimizer#partition} gives the division
 * of an optimizer's state.
 */
public interface Partition {
  /** {@return the length of the whole array} */
  long elements();

  /**
   * Says which elements a rank holds. Every rank must get the same answers, and each element must
   * belong to exactly one rank.
   *
   * @param rank from 0
   * @param size the number of ranks
   * @return the first index of each range and the index after its last, in ascending order
   */
  long[] ranges(int rank, int size);

  /**
   * Gives each rank one stretch, in rank order. Their lengths differ by at most one.
   *
   * @param elements the length of the whole array
   * @return the partition
   */
  static Partition even(long elements) {
    return new Partition() {
      @Override
      public long elements() {
        return elements;
      }

      @Override
      public long[] ranges(int rank, int size) {
        return new long[] {start(rank, size), start(rank + 1, size)};
      }

      private long start(int rank, int size) {
        return elements / size * rank + Math.min(rank, elements % size);
      }
    };
  }
}
