package dev.weft.train;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** Averages buckets in place on a GPU. Its calls are those of a {@link PlainReducer}. */
final class DeviceReducer implements BucketReducer {
  private final Group group;
  private final List<Bucket> buckets;
  private final MemorySegment gradients;
  private final boolean sharded;
  private final CudaDevice gpu;
  private final Work[] calls;

  DeviceReducer(
      Group group, List<Bucket> buckets, MemorySegment gradients, boolean sharded, CudaDevice gpu) {
    this.group = group;
    this.buckets = buckets;
    this.gradients = gradients;
    this.sharded = sharded;
    this.gpu = gpu;
    calls = new Work[buckets.size()];
  }

  @Override
  public void begin(int index, double weight) {
    Bucket bucket = buckets.get(index);
    MemorySegment whole = bucket.in(gradients);
    gpu.scale(whole, weight);
    if (sharded) {
      MemorySegment share = bucket.shareIn(gradients, group.rank());
      calls[index] =
          group.reduceScatterAsync(whole, share, bucket.shareLengths(), DType.F32, ReduceOp.AVG);
    } else {
      calls[index] = group.allReduceAsync(whole, DType.F32, ReduceOp.AVG);
    }
  }

  @Override
  public void average(int bucket, double weight) {
    calls[bucket].await();
  }
}
