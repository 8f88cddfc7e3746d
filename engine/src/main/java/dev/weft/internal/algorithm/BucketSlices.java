package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.MEDIUM_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.SLICE_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.SMALL_BYTES;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * Cuts a bucket into slices. A run of small buffers is one slice, to be packed; a larger buffer is
 * reduced where it lies, in slices of its own.
 */
final class BucketSlices {
  /**
   * Slice k starts in buffer {@code firsts[k]} at {@code offsets[k]}, and ends where k + 1 starts.
   */
  private int[] firsts = new int[8];

  private long[] offsets = new long[8];
  private int starts;

  int plan(List<MemorySegment> bucket) {
    starts = 0;
    long packed = MEDIUM_BYTES + 1;
    for (int buffer = 0; buffer < bucket.size(); buffer++) {
      long bytes = bucket.get(buffer).byteSize();
      if (bytes >= SMALL_BYTES) {
        for (long offset = 0; offset < bytes; offset += SLICE_BYTES) {
          startAt(buffer, offset);
        }
        packed = MEDIUM_BYTES + 1;
      } else if (packed + bytes > MEDIUM_BYTES) {
        startAt(buffer, 0);
        packed = bytes;
      } else {
        packed += bytes;
      }
    }
    if (starts == 0) {
      startAt(0, 0);
    }
    startAt(bucket.size(), 0);
    return starts - 1;
  }

  void describe(List<MemorySegment> bucket, int slice, Blocks pieces) {
    long offset = offsets[slice];
    if (offsets[slice + 1] > 0) {
      pieces.add(bucket.get(firsts[slice]), offset, offsets[slice + 1] - offset);
      return;
    }
    for (int buffer = firsts[slice]; buffer < firsts[slice + 1]; buffer++) {
      pieces.add(bucket.get(buffer), offset, bucket.get(buffer).byteSize() - offset);
    }
  }

  private void startAt(int buffer, long offset) {
    if (starts == firsts.length) {
      firsts = Arrays.copyOf(firsts, 2 * starts);
      offsets = Arrays.copyOf(offsets, 2 * starts);
    }
    firsts[starts] = buffer;
    offsets[starts++] = offset;
  }
}
