package dev.weft.train;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The elements that each rank of a {@link ShardedOptimizer} updates, at any size. */
final class OptimizerPartition implements Partition {
  /** Consecutive elements of one parameter. */
  record Piece(int parameter, long offset, long size) {}

  private final ParameterLayout layout;
  private final long bucketBytes;

  /** The elements before each parameter, with no padding. */
  private final long[] starts;

  OptimizerPartition(ParameterLayout layout, long bucketBytes) {
    this.layout = layout;
    this.bucketBytes = bucketBytes;
    starts = new long[layout.count() + 1];
    for (int p = 0; p < layout.count(); p++) {
      starts[p + 1] = starts[p] + layout.size(p);
    }
  }

  /** A rank's share of each bucket, in the parameters' order. */
  static List<Piece> pieces(ParameterLayout layout, List<Bucket> buckets, int rank) {
    List<Piece> pieces = new ArrayList<>();
    for (Bucket bucket : buckets.reversed()) {
      long shareStart = bucket.shareStart(rank);
      long shareEnd = shareStart + bucket.shareLength(rank);
      for (int p = bucket.firstParameter; p < bucket.endParameter; p++) {
        long offset = Math.max(0, shareStart - layout.start(p));
        long size = Math.min(layout.size(p), shareEnd - layout.start(p)) - offset;
        if (size > 0) {
          pieces.add(new Piece(p, offset, size));
        }
      }
    }
    return pieces;
  }

  @Override
  public long elements() {
    return starts[layout.count()];
  }

  @Override
  public long[] ranges(int rank, int size) {
    List<Piece> pieces = pieces(layout, layout.buckets(bucketBytes, size), rank);
    long[] ranges = new long[2 * pieces.size()];
    int length = 0;
    for (Piece piece : pieces) {
      long start = starts[piece.parameter] + piece.offset;
      if (length == 0 || ranges[length - 1] != start) {
        ranges[length] = start;
        length += 2;
      }
      ranges[length - 1] = start + piece.size;
    }
    return Arrays.copyOf(ranges, length);
  }
}
