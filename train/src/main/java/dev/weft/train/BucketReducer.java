package dev.weft.train;

/** Averages one bucket at a time over the ranks, with blocking calls that allocate nothing. */
interface BucketReducer {
  /**
   * Replaces a bucket, or if sharded at least this rank's share of it, with the average of the
   * ranks' gradients times their weights. The weights average to 1.
   */
  void average(int bucket, double weight);

  /** Tells whether this step has put a value that is not finite into what later steps inherit. */
  default boolean isResidualSpoilt() {
    return false;
  }

  /** Multiplies what later steps inherit from this one. */
  default void scaleResidual(double factor) {}
}
