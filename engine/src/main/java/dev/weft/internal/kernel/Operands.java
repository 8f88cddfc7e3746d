package dev.weft.internal.kernel;

import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;

/** A reusable list of the inputs or the outputs of a fold, each a segment and an offset. */
final class Operands {
  /** Not {@code MemorySegment[]}: code that stores into one is compiled again and again. */
  private Object[] segments = new Object[8];

  private long[] offsets = new long[8];
  private int count;
  private int onHeap;

  void add(MemorySegment segment, long offset) {
    if (count == segments.length) {
      segments = Arrays.copyOf(segments, 2 * count);
      offsets = Arrays.copyOf(offsets, 2 * count);
    }
    if (!NativeSegments.isNative(segment)) {
      onHeap++;
    }
    segments[count] = segment;
    offsets[count++] = offset;
  }

  int count() {
    return count;
  }

  /** How many of the operands are heap segments. */
  int onHeap() {
    return onHeap;
  }

  MemorySegment segment(int index) {
    return (MemorySegment) segments[index];
  }

  long offset(int index) {
    return offsets[index];
  }

  void checkBounds(long bytes) {
    for (int k = 0; k < count; k++) {
      Objects.checkFromIndexSize(offsets[k], bytes, segment(k).byteSize());
    }
  }

  /** Replaces each confined operand by its address. All must be native, and not empty. */
  void unconfine(long bytes, boolean written) {
    for (int k = 0; k < count; k++) {
      if (NativeSegments.isConfined(segment(k))) {
        offsets[k] = NativeSegments.address(segment(k), offsets[k], bytes, written);
        segments[k] = NativeSegments.EVERYTHING;
      }
    }
  }

  /** Copies a range of the first operand to the operands from {@code first} on. */
  void replicate(int first, long at, int bytes) {
    for (int k = first; k < count; k++) {
      SegmentCopy.copy(segment(0), offsets[0] + at, segment(k), offsets[k] + at, bytes);
    }
  }

  /** Empties the list, and lets go of the caller's buffers. */
  void clear() {
    while (count > 0) {
      segments[--count] = MemorySegment.NULL;
    }
    onHeap = 0;
  }
}
