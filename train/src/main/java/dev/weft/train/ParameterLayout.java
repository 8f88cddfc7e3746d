package dev.weft.train;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** Where each parameter lies in one stretch of memory, and how that is cut into buckets. */
final class ParameterLayout {
  /** Each parameter starts on a cache line, as tensor libraries expect. The padding stays zero. */
  private static final int ALIGNMENT = 64;

  private static final int ALIGNED_FLOATS = ALIGNMENT / Float.BYTES;

  private final List<String> names;
  private final Map<String, Integer> indices = new HashMap<>();
  private final long[] sizes;
  private final long[] starts;

  ParameterLayout(SequencedMap<String, Long> sizesByName) {
    names = List.copyOf(sizesByName.keySet());
    sizes = sizesByName.values().stream().mapToLong(Long::longValue).toArray();
    starts = new long[sizes.length + 1];
    for (int p = 0; p < sizes.length; p++) {
      indices.put(names.get(p), p);
      starts[p + 1] = starts[p] + Math.ceilDiv(sizes[p], ALIGNED_FLOATS) * ALIGNED_FLOATS;
    }
  }

  int count() {
    return sizes.length;
  }

  String name(int parameter) {
    return names.get(parameter);
  }

  long size(int parameter) {
    return sizes[parameter];
  }

  long start(int parameter) {
    return starts[parameter];
  }

  int indexOf(String name) {
    Integer index = indices.get(name);
    if (index == null) {
      throw new IllegalArgumentException(
          "no parameter is named '" + name + "'; use a name that was passed to add()");
    }
    return index;
  }

  int checked(int parameter) {
    if (parameter < 0 || parameter >= count()) {
      throw new IllegalArgumentException(
          "the model has parameters 0 to " + (count() - 1) + ", not " + parameter);
    }
    return parameter;
  }

  MemorySegment allocate(SegmentAllocator allocator) {
    return allocate(allocator, FloatArithmetic.HOST);
  }

  /** Memory for the whole model, set to zero. */
  MemorySegment allocate(SegmentAllocator allocator, FloatArithmetic arithmetic) {
    MemorySegment model = allocator.allocate(starts[count()] * Float.BYTES, ALIGNMENT);
    arithmetic.requireReach(model);
    arithmetic.scale(model, 0);
    return model;
  }

  MemorySegment[] views(MemorySegment model) {
    MemorySegment[] views = new MemorySegment[count()];
    Arrays.setAll(views, p -> FloatSegments.slice(model, starts[p], sizes[p]));
    return views;
  }

  /**
   * Fills buckets from the last parameter to the first, as a backward pass does. The elements left
   * over by dividing a bucket go to the ranks in turn, so that ranks' totals differ by at most one.
   */
  List<Bucket> buckets(long bucketBytes, int ranks) {
    List<Bucket> buckets = new ArrayList<>();
    long earlier = 0;
    long elements = 0;
    int end = count();
    for (int first = count() - 1; first >= 0; first--) {
      elements += sizes[first];
      if (elements * Float.BYTES >= bucketBytes || first == 0) {
        long[] shares = new long[ranks];
        for (int rank = 0; rank < ranks; rank++) {
          boolean extra = Math.floorMod(rank - earlier, ranks) < elements % ranks;
          shares[rank] = elements / ranks + (extra ? 1 : 0);
        }
        buckets.add(new Bucket(first, end, cuts(first, end, shares)));
        earlier += elements;
        elements = 0;
        end = first;
      }
    }
    return buckets;
  }

  /** Turns counts of elements into positions, which also count the padding. */
  private long[] cuts(int first, int end, long[] shares) {
    long[] cuts = new long[shares.length + 1];
    cuts[0] = starts[first];
    int parameter = first;
    long offset = 0;
    for (int rank = 0; rank < shares.length; rank++) {
      offset += shares[rank];
      while (parameter < end && offset >= sizes[parameter]) {
        offset -= sizes[parameter++];
      }
      cuts[rank + 1] = starts[parameter] + offset;
    }
    return cuts;
  }
}
