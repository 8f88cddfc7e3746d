package dev.weft.train;

import dev.weft.Group;
import dev.weft.WeftException;
import dev.weft.Work;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Lets a reducer that needs the CPU, as compression does, average a copy of a GPU's gradients.
 *
 * <p>A gather in a group of one makes each copy. Unlike {@code CudaDevice.copy}, it can be
 * asynchronous, has a time limit, and ends when its group is closed.
 */
final class HostCopyReducer implements BucketReducer {
  private final Group alone;
  private final List<Bucket> buckets;
  private final MemorySegment onDevice;
  private final MemorySegment onHost;
  private final BucketReducer ofCopy;
  private final Work[] downloads;

  HostCopyReducer(
      Group alone,
      List<Bucket> buckets,
      MemorySegment onDevice,
      MemorySegment onHost,
      BucketReducer ofCopy) {
    this.alone = alone;
    this.buckets = buckets;
    this.onDevice = onDevice;
    this.onHost = onHost;
    this.ofCopy = ofCopy;
    downloads = new Work[buckets.size()];
  }

  @Override
  public void begin(int index, double weight) {
    Bucket bucket = buckets.get(index);
    copy(() -> downloads[index] = alone.allGatherAsync(bucket.in(onDevice), bucket.in(onHost)));
  }

  @Override
  public void average(int index, double weight) {
    Bucket bucket = buckets.get(index);
    copy(downloads[index]::await);
    ofCopy.average(index, weight);
    copy(() -> alone.allGather(bucket.in(onHost), bucket.in(onDevice)));
  }

  @Override
  public boolean isResidualSpoilt() {
    return ofCopy.isResidualSpoilt();
  }

  @Override
  public void scaleResidual(double factor) {
    ofCopy.scaleResidual(factor);
  }

  /** The peers know nothing of this group's failure, and its culprit is always number 0. */
  private static void copy(Runnable step) {
    try {
      step.run();
    } catch (WeftException e) {
      throw new IllegalStateException(
          "this rank could not copy gradients between its GPU and the host: " + e.getMessage(), e);
    }
  }
}
