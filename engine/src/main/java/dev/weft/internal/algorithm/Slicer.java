package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.SLICE_BYTES;

import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;

/**
 * Cuts a collective into slices. It divides each block of the call at the same offsets, and slice k
 * holds the kth part of every block.
 */
final class Slicer {
  private static final long PAGE_BYTES = 4096;

  private final int rank;
  private final int size;
  private final BucketSlices buckets = new BucketSlices();
  private long partBytes;

  Slicer(int rank, int size) {
    this.rank = rank;
    this.size = size;
  }

  /** The number of slices, given the length of the call's longest block on any rank. */
  long plan(CallArguments call, long longestBlock) {
    if (call.operation().isBucket()) {
      return buckets.plan(call.bucketBlocks(), hasBlockPerRank(call.operation()) ? size : 1);
    }
    long limit = hasBlockPerRank(call.operation()) ? SLICE_BYTES / size : SLICE_BYTES;
    if (longestBlock <= limit) {
      partBytes = limit;
      return 1;
    }
    // Equal parts, so that no short last slice falls to an algorithm meant for small calls.
    long unit = unit(limit);
    long slices = Math.ceilDiv(longestBlock, limit & -unit);
    partBytes = (Math.ceilDiv(longestBlock, slices) + unit - 1) & -unit;
    return Math.ceilDiv(longestBlock, partBytes);
  }

  /** What parts of at most this length are a multiple of: never less than an element. */
  static long unit(long limit) {
    return limit >= PAGE_BYTES ? PAGE_BYTES : Long.BYTES;
  }

  /**
   * The longest block on this rank, which is the longest anywhere except in an uneven all-to-all.
   */
  long longestBlock(CallArguments call) {
    long longest = 0;
    switch (call.operation()) {
      case REDUCE_SCATTER_UNEVEN, ALL_TO_ALL, ALL_TO_ALL_UNEVEN -> {
        for (int other = 0; other < size; other++) {
          longest = Math.max(longest, call.inBlockBytes(other, size));
        }
      }
      case ALL_GATHER_UNEVEN -> {
        for (int other = 0; other < size; other++) {
          longest = Math.max(longest, call.outBlockBytes(other, size));
        }
      }
      default -> longest = call.length();
    }
    return longest;
  }

  /** How much of a block of the given length falls into a slice. */
  long lengthIn(long slice, long blockBytes) {
    return Math.clamp(blockBytes - slice * partBytes, 0, partBytes);
  }

  void describe(CallArguments call, long slice, Blocks in, Blocks out) {
    in.clear();
    out.clear();
    boolean isRoot = call.root() == rank;
    switch (call.operation()) {
      case BARRIER -> {}
      case ALL_REDUCE_BUCKET, BROADCAST_BUCKET -> addBuckets(call, slice, 1, in, 1, out);
      case REDUCE_SCATTER_BUCKET -> addBuckets(call, slice, size, in, 1, out);
      case ALL_GATHER_BUCKET -> addBuckets(call, slice, 1, in, size, out);
      case REDUCE_SCATTER, REDUCE_SCATTER_UNEVEN, SCATTER -> {
        if (isRoot || call.operation() != Operation.SCATTER) {
          addInBlocks(call, slice, in);
        }
        addWhole(call.out(), slice, out);
      }
      case ALL_GATHER, ALL_GATHER_UNEVEN, SPLIT, GATHER -> {
        addWhole(call.in(), slice, in);
        if (isRoot || call.operation() != Operation.GATHER) {
          addOutBlocks(call, slice, out);
        }
      }
      case ALL_TO_ALL, ALL_TO_ALL_UNEVEN -> {
        addInBlocks(call, slice, in);
        addOutBlocks(call, slice, out);
      }
      case BROADCAST -> addWhole(isRoot ? call.in() : call.out(), slice, isRoot ? in : out);
      default -> {
        addWhole(call.in(), slice, in);
        if (isRoot || call.operation() != Operation.REDUCE) {
          addWhole(call.out(), slice, out);
        }
      }
    }
  }

  private void addBuckets(
      CallArguments call, long slice, int inBlocks, Blocks in, int outBlocks, Blocks out) {
    buckets.describe(call.inBucket(), inBlocks, (int) slice, in);
    buckets.describe(call.outBucket(), outBlocks, (int) slice, out);
  }

  private void addInBlocks(CallArguments call, long slice, Blocks blocks) {
    long offset = 0;
    for (int other = 0; other < size; other++) {
      offset = add(call.in(), offset, call.inBlockBytes(other, size), slice, blocks);
    }
  }

  private void addOutBlocks(CallArguments call, long slice, Blocks blocks) {
    long offset = 0;
    for (int other = 0; other < size; other++) {
      offset = add(call.out(), offset, call.outBlockBytes(other, size), slice, blocks);
    }
  }

  private void addWhole(MemorySegment buffer, long slice, Blocks blocks) {
    add(buffer, 0, buffer.byteSize(), slice, blocks);
  }

  private long add(MemorySegment buffer, long offset, long bytes, long slice, Blocks blocks) {
    blocks.add(buffer, offset + Math.min(bytes, slice * partBytes), lengthIn(slice, bytes));
    return offset + bytes;
  }

  private static boolean hasBlockPerRank(Operation operation) {
    return operation != Operation.ALL_REDUCE
        && operation != Operation.REDUCE
        && operation != Operation.ALL_REDUCE_BUCKET
        && !operation.broadcasts();
  }
}
