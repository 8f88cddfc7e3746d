package dev.weft.internal.call;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks the buffers of a bucket. Native ones are checked for overlap in N log N steps. */
final class BucketCheck {
  private final int rank;
  private final int size;
  private long[] starts = {};
  private long[] ends = {};
  private int ranges;

  BucketCheck(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /** For a call with one list. The type is null if the call only moves bytes. */
  synchronized void inPlace(List<MemorySegment> bucket, boolean written, @Nullable DType type) {
    present(bucket, "the bucket");
    begin(bucket.size());
    for (int i = 0; i < bucket.size(); i++) {
      try {
        buffer(bucket.get(i), "the buffer", written, type);
      } catch (IllegalArgumentException e) {
        throw inEntry(i, e);
      }
      addRange(bucket.get(i));
    }
    entriesApart(bucket, bucket);
  }

  void reduceScatter(List<MemorySegment> in, List<MemorySegment> out, DType type) {
    pairs(in, out, false, type);
  }

  void allGather(List<MemorySegment> in, List<MemorySegment> out) {
    pairs(in, out, true, null);
  }

  private synchronized void pairs(
      List<MemorySegment> in, List<MemorySegment> out, boolean gathers, @Nullable DType type) {
    present(in, "in");
    present(out, "out");
    if (in.size() != out.size()) {
      throw new IllegalArgumentException(
          "in has %d buffers, but out has %d; give each input its output"
              .formatted(in.size(), out.size()));
    }
    begin(2 * in.size());
    for (int i = 0; i < in.size(); i++) {
      MemorySegment block = (gathers ? in : out).get(i);
      MemorySegment whole = (gathers ? out : in).get(i);
      try {
        buffer(in.get(i), "in", false, type);
        buffer(out.get(i), "out", true, type);
        BufferChecks.blockOf(block, whole, gathers ? "out" : "in", rank, size);
      } catch (IllegalArgumentException e) {
        throw inEntry(i, e);
      }
      addRange(whole);
      boolean inside = block.address() == whole.address() + rank * block.byteSize();
      if (!inside || !block.isNative() || !whole.isNative()) {
        addRange(block);
      }
    }
    entriesApart(in, out);
  }

  private static void present(@Nullable List<MemorySegment> bucket, String name) {
    if (bucket == null) {
      throw new IllegalArgumentException(name + " is null; pass a list of segments");
    }
  }

  private static void buffer(
      MemorySegment buffer, String name, boolean written, @Nullable DType type) {
    if (written) {
      BufferChecks.writable(buffer, name);
    } else {
      BufferChecks.readable(buffer, name);
    }
    if (type != null) {
      BufferChecks.elements(buffer, name, type);
    }
  }

  private static IllegalArgumentException inEntry(int entry, IllegalArgumentException problem) {
    return new IllegalArgumentException(
        "in entry " + entry + " of the bucket, " + problem.getMessage());
  }

  private void begin(int buffers) {
    if (starts.length < buffers) {
      long[] longer = new long[buffers];
      ends = new long[buffers];
      starts = longer;
    }
    ranges = 0;
  }

  private void addRange(MemorySegment buffer) {
    if (buffer.byteSize() > 0) {
      starts[ranges] = buffer.address();
      ends[ranges++] = buffer.address() + buffer.byteSize();
    }
  }

  private void entriesApart(List<MemorySegment> in, List<MemorySegment> out) {
    Arrays.sort(starts, 0, ranges);
    Arrays.sort(ends, 0, ranges);
    for (int i = 1; i < ranges; i++) {
      // Different arrays have equal addresses, so this is only a reason to look closely.
      if (starts[i] < ends[i - 1]) {
        refuseOverlap(in, out);
        return;
      }
    }
  }

  @SuppressWarnings("ReferenceEquality") // A call with one list passes it twice.
  private static void refuseOverlap(List<MemorySegment> in, List<MemorySegment> out) {
    for (int i = 0; i < in.size(); i++) {
      for (int j = 0; j < i; j++) {
        if (BufferChecks.overlap(in.get(i), in.get(j))
            || (in != out
                && (BufferChecks.overlap(in.get(i), out.get(j))
                    || BufferChecks.overlap(out.get(i), in.get(j))
                    || BufferChecks.overlap(out.get(i), out.get(j))))) {
          throw new IllegalArgumentException(
              "entries %d and %d of the bucket overlap; list each element once".formatted(j, i));
        }
      }
    }
  }
}
