package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.MEDIUM_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.SLICE_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.SMALL_BYTES;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;

/**
 * Cuts a bucket into slices. A run of small buffers is one slice, to be packed; a larger buffer is
 * used where it lies, in slices of its own. A buffer that has one block for each rank is cut at the
 * same offsets in each of its blocks.
 */
final class BucketSlices {
  /**
   * Slice k starts in buffer {@code firsts[k]} at {@code offsets[k]}, and ends where k + 1 starts.
   */
  private int[] firsts = new int[8];

  private long[] offsets = new long[8];
  private int starts;

  /** Plans for the given blocks, each of which stands for {@code ranks} of them in the call. */
  int plan(List<MemorySegment> blocks, int ranks) {
    starts = 0;
    long limit = SLICE_BYTES / ranks;
    long part = limit & -Slicer.unit(limit);
    long packed = MEDIUM_BYTES + 1;
    for (int buffer = 0; buffer < blocks.size(); buffer++) {
      long bytes = blocks.get(buffer).byteSize() * ranks;
      if (bytes >= SMALL_BYTES) {
        for (long offset = 0; offset * ranks < bytes; offset += part) {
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
    startAt(blocks.size(), 0);
    return starts - 1;
  }

  /** Lists a slice of buffers that have so many blocks each, with all first blocks first. */
  void describe(List<MemorySegment> bucket, int blocks, int slice, Blocks pieces) {
    long offset = offsets[slice];
    long end = offsets[slice + 1];
    int last = Math.min(bucket.size() - 1, end > 0 ? firsts[slice] : firsts[slice + 1] - 1);
    for (int block = 0; block < blocks; block++) {
      for (int buffer = firsts[slice]; buffer <= last; buffer++) {
        long bytes = bucket.get(buffer).byteSize() / blocks;
        pieces.add(bucket.get(buffer), block * bytes + offset, (end > 0 ? end : bytes) - offset);
      }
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
