package dev.weft.train;

import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/**
 * Consecutive parameters whose gradients are reduced together, and their division into one share
 * for each rank. Positions count elements in the memory of the whole model, padding included.
 */
final class Bucket {
  final int firstParameter;
  final int endParameter;

  /** Rank r's share is from {@code cuts[r]} to {@code cuts[r + 1]}. */
  private final long[] cuts;

  Bucket(int firstParameter, int endParameter, long[] cuts) {
    this.firstParameter = firstParameter;
    this.endParameter = endParameter;
    this.cuts = cuts;
  }

  long start() {
    return cuts[0];
  }

  long length() {
    return cuts[cuts.length - 1] - cuts[0];
  }

  long shareStart(int rank) {
    return cuts[rank];
  }

  long shareLength(int rank) {
    return cuts[rank + 1] - cuts[rank];
  }

  long[] shareLengths() {
    return IntStream.range(0, cuts.length - 1).mapToLong(this::shareLength).toArray();
  }

  MemorySegment in(MemorySegment model) {
    return FloatSegments.slice(model, start(), length());
  }

  MemorySegment shareIn(MemorySegment model, int rank) {
    return FloatSegments.slice(model, shareStart(rank), shareLength(rank));
  }
}
