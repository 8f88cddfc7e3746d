package dev.weft.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * Knows how much each rank sends to each other rank in an all-to-all.
 *
 * <p>In an uneven all-to-all each rank is told only its own lengths, so the ranks first gather them
 * all. Then they agree on the slices, each rank of a ring knows what it must pass on, and a wrong
 * length is found before any data moves. Many ranks on one host spare themselves those N^2 lengths:
 * each tells each other only the length of its block, and that of its longest.
 */
final class BlockLengths implements RingRelay.Lengths, AutoCloseable {
  private static final long PAIR_BYTES = 2 * Long.BYTES;

  /** Blocks that all have one length. */
  private record Uniform(long longest) implements RingRelay.Lengths {
    @Override
    public long between(int from, int to) {
      return longest;
    }

    @Override
    public boolean areEven() {
      return true;
    }
  }

  private final RankSubset all;
  private final @Nullable Uniform pairs;
  private final Slicer slicer;
  private final ScratchBuffer matrix;
  private final Blocks ownRow = new Blocks();
  private final Blocks rows = new Blocks();
  private boolean even;
  private long longestBlock;
  private long slice;

  BlockLengths(RankSubset all, Slicer slicer, boolean inPairs) {
    this.all = all;
    this.pairs = inPairs ? new Uniform(PAIR_BYTES) : null;
    this.slicer = slicer;
    this.matrix = new ScratchBuffer((inPairs ? 2 * PAIR_BYTES : 8L * all.size()) * all.size());
  }

  /** Returns the length of the longest block on any rank. */
  long learn(CallArguments call, long stamp, CopyCollectives copies, Exchange exchange) {
    even = call.operation() == Operation.ALL_TO_ALL;
    longestBlock = slicer.longestBlock(call);
    if (even || all.size() == 1) {
      return longestBlock;
    }
    if (pairs != null) {
      return learnInPairs(call, stamp, copies, exchange, pairs);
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
      check(call, stamp, from, whole(from, all.me()));
      for (int to = 0; to < size; to++) {
        longestBlock = Math.max(longestBlock, whole(from, to));
      }
    }
    return longestBlock;
  }

  private long learnInPairs(
      CallArguments call, long stamp, CopyCollectives copies, Exchange exchange, Uniform each) {
    int size = all.size();
    MemorySegment lengths = matrix.get();
    ownRow.clear();
    rows.clear();
    for (int other = 0; other < size; other++) {
      ownRow.add(lengths, PAIR_BYTES * other, PAIR_BYTES);
      rows.add(lengths, PAIR_BYTES * (size + other), PAIR_BYTES);
      lengths.set(JAVA_LONG, ownRow.offset(other), call.inBlockBytes(other, size));
      lengths.set(JAVA_LONG, ownRow.offset(other) + Long.BYTES, longestBlock);
    }
    copies.allToAll(ownRow, rows, each);
    exchange.awaitAll();
    for (int from = 0; from < size; from++) {
      check(call, stamp, from, lengths.get(JAVA_LONG, rows.offset(from)));
      longestBlock = Math.max(longestBlock, lengths.get(JAVA_LONG, rows.offset(from) + Long.BYTES));
    }
    return longestBlock;
  }

  private void check(CallArguments call, long stamp, int from, long sent) {
    long expected = call.outBlockBytes(from, all.size());
    if (sent != expected) {
      throw new SignatureMismatch(from, stamp, call.extent(), sent, expected, call.extent());
    }
  }

  @Override
  public boolean areEven() {
    return even;
  }

  BlockLengths inSlice(long slice) {
    this.slice = slice;
    return this;
  }

  /** Only for groups that gather all lengths. */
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
