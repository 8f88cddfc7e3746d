package dev.weft.internal.call;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/** Checks the buffers of a bucket. Native ones are checked for overlap in N log N steps. */
final class BucketCheck {
  private static final String NAME = "a buffer of the bucket";

  private long[] starts = {};
  private long[] ends = {};

  synchronized void check(List<MemorySegment> bucket, DType type) {
    if (starts.length < bucket.size()) {
      starts = new long[bucket.size()];
      ends = new long[bucket.size()];
    }
    int ranges = 0;
    for (int i = 0; i < bucket.size(); i++) {
      MemorySegment buffer = bucket.get(i);
      BufferChecks.writable(buffer, NAME);
      BufferChecks.elements(buffer, NAME, type);
      if (buffer.byteSize() > 0) {
        starts[ranges] = buffer.address();
        ends[ranges++] = buffer.address() + buffer.byteSize();
      }
    }
    Arrays.sort(starts, 0, ranges);
    Arrays.sort(ends, 0, ranges);
    for (int i = 1; i < ranges; i++) {
      // Different arrays have equal addresses, so this is only a reason to look closely.
      if (starts[i] < ends[i - 1]) {
        refuseOverlap(bucket);
        return;
      }
    }
  }

  private static void refuseOverlap(List<MemorySegment> bucket) {
    for (int i = 0; i < bucket.size(); i++) {
      for (int j = 0; j < i; j++) {
        if (BufferChecks.overlap(bucket.get(i), bucket.get(j))) {
          throw new IllegalArgumentException(
              "buffers %d and %d of the bucket overlap; list each element once".formatted(j, i));
        }
      }
    }
  }
}
