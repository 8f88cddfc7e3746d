package dev.weft.train;

/** Averages one bucket at a time over the ranks. On host memory it allocates nothing. */
interface BucketReducer {
  /**
   * Comes before {@link #average}, in the same order, on the thread that lets the bucket go. It
   * must not wait. A call on a GPU's memory is made here, since it waits for all that is on the
   * stream by then, and a moment later that includes the rest of the backward pass.
   */
  default void begin(int bucket, double weight) {}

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
