package dev.weft.train;

import dev.weft.Group;
import dev.weft.cuda.CudaDevice;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Chooses how a model's buckets are averaged, and makes the groups that this takes. */
record BucketReducers(
    Group group,
    ParameterLayout layout,
    long bucketBytes,
    boolean sharded,
    GradientResources resources) {
  /**
   * Every rank must call it.
   *
   * @param gpu where the gradients lie, or null for the host; ranks may differ in this
   */
  BucketReducer choose(MemorySegment gradients, Compression compression, @Nullable CudaDevice gpu) {
    List<Bucket> buckets = layout.buckets(bucketBytes, group.size());
    if (compression == Compression.NONE || group.size() == 1) {
      return gpu == null
          ? new PlainReducer(group, buckets, gradients, sharded)
          : new DeviceReducer(group, buckets, gradients, sharded, gpu);
    }
    Group alone = resources.splitOrStayOut(group, gpu == null ? Group.NO_COLOR : group.rank());
    if (alone == null) {
      return compressing(buckets, gradients, compression);
    }
    MemorySegment copy = layout.allocate(resources.arena);
    return new HostCopyReducer(
        alone, buckets, gradients, copy, compressing(buckets, copy, compression));
  }

  private BucketReducer compressing(
      List<Bucket> buckets, MemorySegment gradients, Compression compression) {
    int hosts = Collections.max(group.hosts()) + 1;
    if (hosts == 1 || hosts == group.size()) {
      return new CompressedReducer(
          group, buckets, gradients, compression, sharded, resources.arena);
    }
    Group host = resources.split(group, group.hosts().get(group.rank()));
    Group firsts = resources.splitOrStayOut(group, host.rank() == 0 ? 0 : Group.NO_COLOR);
    List<Bucket> byHost = layout.buckets(bucketBytes, hosts);
    return new HostwiseReducer(
        group.size(),
        host,
        buckets.stream().map(bucket -> bucket.in(gradients)).toList(),
        firsts == null
            ? null
            : new CompressedReducer(
                firsts, byHost, gradients, compression, false, resources.arena));
  }
}
