package dev.weft.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;

/**
 * Knows how much each rank sends to each other rank in an all-to-all.
 *
 * <p>In an uneven all-to-all each rank is told only its own lengths, so the ranks first gather them
 * all. Then they agree on the slices, each rank of a ring knows what it must pass on, and a wrong
 * length is found before any data moves.
 */
final class BlockLengths implements RingRelay.Lengths, AutoCloseable {
  private final RankSubset all;
  private final Slicer slicer;
  private final ScratchBuffer matrix;
  private final Blocks ownRow = new Blocks();
  private final Blocks rows = new Blocks();
  private boolean even;
  private long longestBlock;
  private long slice;

  BlockLengths(RankSubset all, Slicer slicer) {
    this.all = all;
    this.slicer = slicer;
    this.matrix = new ScratchBuffer(8L * all.size() * all.size());
  }

  /** Returns the length of the longest block on any rank. */
  long learn(CallArguments call, long stamp, CopyCollectives copies, Exchange exchange) {
    even = call.operation() == Operation.ALL_TO_ALL;
    longestBlock = slicer.longestBlock(call);
    if (even || all.size() == 1) {
      return longestBlock;
    }
    int size = all.size();
    MemorySegment lengths = matrix.get();
    rows.clear();
    for (int other = 0; other < size; other++) {
      rows.add(lengths, 8L * size * other, 8L * size);
      lengths.setAtIndex(JAVA_LONG, (long) size * all.me() + other, call.inBlockBytes(other, size));
    }
    copies.allGather(ownRow.clear().add(lengths, rows.offset(all.me()), 8L * size), rows);
    exchange.awaitAll();
    for (int from = 0; from < size; from++) {
      long expected = call.outBlockBytes(from, size);
      if (whole(from, all.me()) != expected) {
        throw new SignatureMismatch(
            from, stamp, call.extent(), whole(from, all.me()), expected, call.extent());
      }
      for (int to = 0; to < size; to++) {
        longestBlock = Math.max(longestBlock, whole(from, to));
      }
    }
    return longestBlock;
  }

  boolean areEven() {
    return even;
  }

  BlockLengths inSlice(long slice) {
    this.slice = slice;
    return this;
  }

  @Override
  public long between(int from, int to) {
    return slicer.lengthIn(slice, even ? longestBlock : whole(from, to));
  }

  @Override
  public long longest() {
    return slicer.lengthIn(slice, longestBlock);
  }

  private long whole(int from, int to) {
    return matrix.get().getAtIndex(JAVA_LONG, (long) all.size() * from + to);
  }

  @Override
  public void close() {
    matrix.close();
  }
}
