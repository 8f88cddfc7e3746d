package dev.weft.internal.algorithm;

import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/** A reusable list of byte ranges, which stands in for slices of segments so as not to allocate. */
public final class Blocks {
  static final int CACHE_LINE = 64;

  /** Not {@code MemorySegment[]}: code that stores into one is compiled again and again. */
  private Object[] memory = new Object[2];

  private long[] offsets = new long[2];
  private long[] lengths = new long[2];
  private int count;

  public Blocks clear() {
    while (count > 0) {
      memory[--count] = MemorySegment.NULL;
    }
    return this;
  }

  public Blocks add(MemorySegment segment, long offset, long bytes) {
    if (count == memory.length) {
      memory = Arrays.copyOf(memory, 2 * count);
      offsets = Arrays.copyOf(offsets, 2 * count);
      lengths = Arrays.copyOf(lengths, 2 * count);
    }
    memory[count] = segment;
    offsets[count] = offset;
    lengths[count++] = bytes;
    return this;
  }

  /** Puts a block somewhere else, with the same length. */
  public void move(int block, MemorySegment segment, long offset) {
    memory[block] = segment;
    offsets[block] = offset;
  }

  /** Becomes the given range, cut into nearly equal parts on cache lines. */
  Blocks divide(MemorySegment segment, long offset, long bytes, int parts) {
    clear();
    long start = 0;
    for (int part = 1; part <= parts; part++) {
      long end = boundary(bytes, part, parts);
      add(segment, offset + start, end - start);
      start = end;
    }
    return this;
  }

  /** Where part {@code part} of {@code parts} starts: never inside an element. */
  static long boundary(long bytes, int part, int parts) {
    return part == parts ? bytes : (bytes * part / parts) & -CACHE_LINE;
  }

  public int count() {
    return count;
  }

  public MemorySegment memory(int block) {
    return (MemorySegment) memory[block];
  }

  public long offset(int block) {
    return offsets[block];
  }

  public long length(int block) {
    return lengths[block];
  }

  public long totalLength() {
    long total = 0;
    for (int block = 0; block < count; block++) {
      total += lengths[block];
    }
    return total;
  }

  long longest() {
    long longest = 0;
    for (int block = 0; block < count; block++) {
      longest = Math.max(longest, lengths[block]);
    }
    return longest;
  }

  /** The length of the chunk of a block that starts at {@code start}; 0 beyond its end. */
  long chunk(int block, long start, long chunkBytes) {
    return Math.max(0, Math.min(chunkBytes, lengths[block] - start));
  }

  /** Where that chunk lies, kept inside the block even when it is empty. */
  long chunkOffset(int block, long start) {
    return offsets[block] + Math.min(start, lengths[block]);
  }

  void copyTo(int block, Blocks target, int targetBlock) {
    copy(
        memory(block),
        offsets[block],
        target.memory(targetBlock),
        target.offsets[targetBlock],
        lengths[block]);
  }

  /** Copies the blocks back to back into {@code target}, from an offset on. */
  void pack(MemorySegment target, long offset) {
    long at = offset;
    for (int block = 0; block < count; at += lengths[block++]) {
      copy(memory(block), offsets[block], target, at, lengths[block]);
    }
  }

  void unpack(MemorySegment source, long offset) {
    long at = offset;
    for (int block = 0; block < count; at += lengths[block++]) {
      copy(source, at, memory(block), offsets[block], lengths[block]);
    }
  }

  /** Copies, unless the bytes are already in place. */
  static void copy(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    boolean inPlace =
        (from == to || (from.isNative() && to.isNative()))
            && from.address() + fromOffset == to.address() + toOffset;
    if (!inPlace && bytes > 0) {
      SegmentCopy.copy(from, fromOffset, to, toOffset, bytes);
    }
  }
}
