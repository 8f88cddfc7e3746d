package dev.weft.train;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Ranges of a sharded array, back to back in memory of their own. */
final class ShardPart implements AutoCloseable {
  /** The start and the end of each range, in elements. */
  final long[] ranges;

  final MemorySegment memory;
  private final Arena arena;

  ShardPart(Arena arena, long[] ranges, int elementBytes) {
    this.arena = arena;
    this.ranges = ranges;
    memory = arena.allocate(elements(ranges) * elementBytes, StateEntry.ALIGNMENT);
  }

  static long elements(long[] ranges) {
    long elements = 0;
    for (int i = 0; i < ranges.length; i += 2) {
      elements += ranges[i + 1] - ranges[i];
    }
    return elements;
  }

  @Override
  public void close() {
    arena.close();
  }
}
