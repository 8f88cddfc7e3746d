package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.Blocks.CACHE_LINE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.GroupMemory;
import dev.weft.internal.transport.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * One piece of memory that all ranks of a group on one host map, with a <em>stage</em> for each.
 * Only its own rank writes a stage, and every rank may read it.
 *
 * <p>A stage has two halves, each ending in a table for {@link PeerBlocks}. A rank fills one and
 * then <em>publishes</em> it, which is a barrier. Until the next such barrier, all ranks read those
 * halves and fill their others. So a half is never written while it is read, and a call needs no
 * barrier at its end.
 */
final class SharedStages implements AutoCloseable {
  /** The length of a table's entry for one rank. */
  static final long ENTRY_BYTES = 16;

  /** A huge page, which is the unit in which stages can lie on different NUMA nodes. */
  private static final long STAGE_UNIT = 2 << 20;

  /** Leaves about 1 KiB for each rank in each half. */
  private static final int RANKS_PER_UNIT = 1024;

  private final Exchange exchange;
  private final BruckAlgorithm bruck;
  private final RankSubset ranks;
  private final long stageBytes;
  private final long halfBytes;
  private final int[] members;
  private @Nullable GroupMemory group;
  private MemorySegment memory = MemorySegment.NULL;
  private @Nullable Boolean usable;

  /** Where the half that is being filled lies in a stage. */
  private long filling;

  SharedStages(Exchange exchange, BruckAlgorithm bruck, RankSubset ranks) {
    this.exchange = exchange;
    this.bruck = bruck;
    this.ranks = ranks;
    stageBytes = STAGE_UNIT * Math.ceilDiv(ranks.size(), RANKS_PER_UNIT);
    halfBytes = stageBytes / 2;
    members = new int[ranks.size()];
  }

  /** Whether every rank has a stage. The first call is collective, and sets them up. */
  boolean open() {
    if (usable == null) {
      usable = setUp();
      if (!usable) {
        Objects.requireNonNull(group).reportShortage();
        close();
      }
    }
    return usable;
  }

  MemorySegment memory() {
    return memory;
  }

  /** The room in a half for each of so many blocks, in whole cache lines. */
  long room(int blocks) {
    return (tableOffset() / blocks) & -CACHE_LINE;
  }

  /** Where the half starts that this rank may write. */
  long ownHalf() {
    return ranks.me() * stageBytes + filling;
  }

  /** Where the half starts that a rank has last published. */
  long publishedHalf(int position) {
    return position * stageBytes + (halfBytes - filling);
  }

  /** Where the table starts in a half. */
  long tableOffset() {
    return halfBytes - ENTRY_BYTES * ranks.size();
  }

  void publish() {
    barrier();
    filling = halfBytes - filling;
  }

  void barrier() {
    bruck.barrier(ranks, AlgorithmTable.HOST_RADIX);
    exchange.awaitAll();
  }

  /** Fills in the others' rows of a table that has one short row for each rank. */
  void swap(MemorySegment table, long rowBytes) {
    SegmentCopy.copy(table, ranks.me() * rowBytes, memory, ownHalf(), rowBytes);
    publish();
    for (int position = 0; position < ranks.size(); position++) {
      SegmentCopy.copy(memory, publishedHalf(position), table, position * rowBytes, rowBytes);
    }
  }

  /**
   * The arena memory of a rank, behind one of its handles. What is read there can be trusted only
   * after two barriers. The first says that all ranks have read, and an owner that gave up and
   * changed its memory before then is missing from the second.
   */
  MemorySegment view(int position, long handle) {
    return Objects.requireNonNull(group).view(members[position], handle);
  }

  /** A window that serves to describe this rank's own buffers. Its link is open anyway. */
  Window window() {
    return exchange.window(ranks.rank(ranks.me() + 1));
  }

  private boolean setUp() {
    GroupMemory opened = window().openGroupMemory();
    group = opened;
    long[] names = allGather(opened.member());
    for (int position = 0; position < members.length; position++) {
      members[position] = (int) names[position];
    }
    long handle =
        allGather(ranks.me() == 0 ? opened.create(stageBytes * ranks.size()) : Window.NONE)[0];
    if (handle == Window.NONE) {
      return false;
    }
    MemorySegment joined = opened.join(members[0], handle, ranks.me() * stageBytes, stageBytes);
    boolean everywhere = true;
    for (long succeeded : allGather(joined == null ? 0 : 1)) {
      everywhere &= succeeded != 0;
    }
    opened.withdraw();
    memory = joined == null ? MemorySegment.NULL : joined;
    return everywhere;
  }

  private long[] allGather(long own) {
    MemorySegment values = Arena.ofAuto().allocate(JAVA_LONG, ranks.size());
    values.setAtIndex(JAVA_LONG, ranks.me(), own);
    Blocks all = new Blocks();
    for (int position = 0; position < ranks.size(); position++) {
      all.add(values, (long) position * Long.BYTES, Long.BYTES);
    }
    bruck.allGather(ranks, new Blocks().add(values, all.offset(ranks.me()), Long.BYTES), all);
    exchange.awaitAll();
    return values.toArray(JAVA_LONG);
  }

  @Override
  public void close() {
    memory = MemorySegment.NULL;
    if (group != null) {
      group.close();
    }
  }
}
