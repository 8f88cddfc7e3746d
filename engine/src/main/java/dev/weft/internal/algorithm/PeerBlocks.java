package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.SharedStages.ENTRY_BYTES;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.nio.LongBuffer;

/**
 * Brings each block of a rank's input within reach of the peers that need it, chunk by chunk.
 *
 * <p>A rank copies the chunks to the <em>slots</em> of its stage, one for each block. In a large
 * call, a rank whose input is in an arena <em>lends</em> it instead: its stage's table says where
 * each block lies. Peers never write to what is lent, so a failure needs no cutting off.
 */
final class PeerBlocks {
  private final SharedStages stages;
  private final RankSubset ranks;
  private final MemorySegment table;

  /** A handle and an offset for each rank: first those to publish, and then those of the peers. */
  private final LongBuffer entries;

  private boolean large;
  private boolean lends;
  private int lenders;
  private long slotBytes;

  PeerBlocks(SharedStages stages, RankSubset ranks) {
    this.stages = stages;
    this.ranks = ranks;
    table = Arena.ofAuto().allocate(ENTRY_BYTES * ranks.size(), Blocks.CACHE_LINE);
    entries = table.asByteBuffer().order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  /**
   * Begins a call. A rank with nothing to offer has no blocks.
   *
   * @param large whether ranks may lend, on which all must agree
   */
  void begin(Blocks in, long slotBytes, boolean large) {
    this.slotBytes = slotBytes;
    this.large = large;
    lenders = 0;
    lends = false;
    if (large && in.count() > 0) {
      describe(in);
    }
  }

  /** Makes the chunks that begin at {@code start} ready for publishing, but for one block's. */
  void offer(Blocks in, int except, long start) {
    for (int block = 0; block < in.count() && !lends; block++) {
      if (block != except) {
        Blocks.copy(
            in.memory(block),
            in.chunkOffset(block, start),
            stages.memory(),
            stages.ownHalf() + block * slotBytes,
            in.chunk(block, start, slotBytes));
      }
    }
  }

  /**
   * Follows the first publishing, and finds one block of each of some consecutive ranks. All ranks
   * must name the same ones, whether they need their blocks or not.
   *
   * @return whether all of those ranks lend
   */
  boolean locate(int block, int first, int count) {
    for (int position = first; large && position < first + count; position++) {
      long entry = stages.publishedHalf(position) + stages.tableOffset() + block * ENTRY_BYTES;
      SegmentCopy.copy(stages.memory(), entry, table, position * ENTRY_BYTES, ENTRY_BYTES);
      lenders += handle(position) == Window.NONE ? 0 : 1;
    }
    return lenders == count;
  }

  /** The memory that holds a peer's block. */
  MemorySegment memory(int position) {
    return isLent(position) ? stages.view(position, handle(position)) : stages.memory();
  }

  /** Where in it the chunk lies that the peer has last published, which begins at {@code start}. */
  long offset(int position, int block, long start) {
    return isLent(position)
        ? entries.get(2 * position + 1) + start
        : stages.publishedHalf(position) + block * slotBytes;
  }

  /**
   * Ends a call, with the barriers that {@link SharedStages#view} asks for.
   *
   * @param published whether the ranks have published again since they last read a block
   */
  void end(boolean published) {
    if (lenders > 0) {
      if (!published) {
        stages.barrier();
      }
      stages.barrier();
    }
  }

  private boolean isLent(int position) {
    return lenders > 0 && handle(position) != Window.NONE;
  }

  private long handle(int position) {
    return entries.get(2 * position);
  }

  private void describe(Blocks in) {
    MemorySegment memory = in.memory(0);
    long handle = stages.window().handleOf(memory);
    for (int block = 1; block < in.count(); block++) {
      handle = in.memory(block) == memory ? handle : Window.NONE;
    }
    lends = handle != Window.NONE;
    long base = lends ? stages.window().offsetOf(memory) : 0;
    for (int block = 0; block < ranks.size(); block++) {
      entries.put(2 * block, handle);
      entries.put(2 * block + 1, block < in.count() ? base + in.offset(block) : 0);
    }
    SegmentCopy.copy(
        table, 0, stages.memory(), stages.ownHalf() + stages.tableOffset(), table.byteSize());
  }
}
