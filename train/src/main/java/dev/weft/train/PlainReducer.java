package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Averages buckets in place, as F32. */
final class PlainReducer implements BucketReducer {
  private final Group group;
  private final boolean sharded;
  private final List<MemorySegment> wholes;
  private final List<MemorySegment> shares;
  private final List<long[]> counts;

  PlainReducer(Group group, List<Bucket> buckets, MemorySegment gradients, boolean sharded) {
    this.group = group;
    this.sharded = sharded;
    wholes = buckets.stream().map(bucket -> bucket.in(gradients)).toList();
    shares = buckets.stream().map(bucket -> bucket.shareIn(gradients, group.rank())).toList();
    counts = buckets.stream().map(Bucket::shareLengths).toList();
  }

  @Override
  public void average(int bucket, double weight) {
    MemorySegment whole = wholes.get(bucket);
    FloatSegments.scale(whole, weight);
    if (sharded) {
      group.reduceScatter(whole, shares.get(bucket), counts.get(bucket), DType.F32, ReduceOp.AVG);
    } else {
      group.allReduce(whole, DType.F32, ReduceOp.AVG);
    }
  }
}
