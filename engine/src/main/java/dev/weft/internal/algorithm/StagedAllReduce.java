package dev.weft.internal.algorithm;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.WeftException;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.transport.Window;
import java.lang.System.Logger.Level;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * {@link Algorithm#STAGED}: an all-reduce on one host of buffers that peers cannot map.
 *
 * <p>Each rank copies chunks of the others' shares to its stage, a small arena. The owner of a
 * share folds them there and writes the result over them, and the rank copies it back. So a cache
 * line changes cores twice, where a message each way would move it four times. A stage has two
 * slots for each peer, so that one chunk is copied while the one before it is folded.
 */
final class StagedAllReduce implements AutoCloseable {
  private static final int SLOTS = 2;

  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final DirectAlgorithm direct;
  private final RankSubset ranks;
  private final Blocks inShares = new Blocks();
  private final Blocks outShares = new Blocks();
  private final Arena arena = SharedArena.open();
  private final long[] handles;
  private final long chunkBytes;
  private MemorySegment stage = MemorySegment.NULL;
  private @Nullable Boolean usable;

  StagedAllReduce(
      Exchange exchange, ReceiveReducer reducer, DirectAlgorithm direct, RankSubset ranks) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.direct = direct;
    this.ranks = ranks;
    this.handles = new long[ranks.size()];
    this.chunkBytes = AlgorithmTable.stagedChunkBytes(ranks.size());
  }

  /** Whether every rank has a stage. The first call is collective, and sets them up. */
  boolean open() {
    if (usable == null) {
      usable = swapHandles();
      if (!usable) {
        close();
      }
    }
    return usable;
  }

  boolean isOpen() {
    return usable != null && usable;
  }

  /** Begins an all-reduce, and needs no peer for that. */
  void begin(Blocks in, Blocks out) {
    inShares.divide(in.memory(0), in.offset(0), in.length(0), ranks.size());
    outShares.divide(out.memory(0), out.offset(0), out.length(0), ranks.size());
    offer(0);
  }

  /** Ends the all-reduce, once every rank is known to have begun it. */
  void finish() {
    long chunks = Math.ceilDiv(inShares.longest(), chunkBytes);
    for (long chunk = 0; chunk < chunks; chunk++) {
      if (chunk + 1 < chunks) {
        offer(chunk + 1);
      }
      fold(chunk);
      direct.barrier(ranks);
      collect(chunk);
    }
    for (int step = 1; step < ranks.size(); step++) {
      int position = ranks.wrap(ranks.me() + step);
      long both = inShares.length(ranks.me()) + inShares.length(position);
      exchange.countShared(ranks.rank(position), both, both);
    }
    inShares.clear();
    outShares.clear();
  }

  private void offer(long chunk) {
    long start = chunk * chunkBytes;
    for (int step = 1; step < ranks.size(); step++) {
      int share = ranks.wrap(ranks.me() + step);
      SegmentCopy.copy(
          inShares.memory(share),
          inShares.chunkOffset(share, start),
          stage,
          slot(step, chunk),
          inShares.chunk(share, start, chunkBytes));
    }
  }

  private void fold(long chunk) {
    int me = ranks.me();
    long start = chunk * chunkBytes;
    Reducer fold = reducer.kernelsFor(ranks.size(), ranks.size());
    for (int position = 0; position < ranks.size(); position++) {
      if (position == me) {
        fold.input(inShares.memory(me), inShares.chunkOffset(me, start));
        fold.output(outShares.memory(me), outShares.chunkOffset(me, start));
      } else {
        MemorySegment theirs = exchange.window(ranks.rank(position)).view(handles[position]);
        long slot = slot(ranks.wrap(me - position), chunk);
        fold.input(theirs, slot);
        fold.output(theirs, slot);
      }
    }
    fold.run(inShares.chunk(me, start, chunkBytes));
  }

  private void collect(long chunk) {
    long start = chunk * chunkBytes;
    for (int step = 1; step < ranks.size(); step++) {
      int share = ranks.wrap(ranks.me() + step);
      SegmentCopy.copy(
          stage,
          slot(step, chunk),
          outShares.memory(share),
          outShares.chunkOffset(share, start),
          outShares.chunk(share, start, chunkBytes));
    }
  }

  /** Where a stage holds a chunk for the rank that comes {@code step} places after its owner. */
  private long slot(int step, long chunk) {
    return ((step - 1L) * SLOTS + (chunk & (SLOTS - 1))) * chunkBytes;
  }

  private boolean swapHandles() {
    MemorySegment table = Arena.ofAuto().allocate(JAVA_LONG, ranks.size());
    table.setAtIndex(JAVA_LONG, ranks.me(), openStage());
    direct.swap(ranks, table, Long.BYTES);
    boolean everywhere = true;
    for (int position = 0; position < ranks.size(); position++) {
      handles[position] = table.getAtIndex(JAVA_LONG, position);
      everywhere &= handles[position] != Window.NONE;
    }
    return everywhere;
  }

  /** Returns the stage's handle. As its arena's only buffer, it starts where a view does. */
  private long openStage() {
    try {
      stage = arena.allocate(slot(ranks.size(), 0));
    } catch (WeftException shortage) {
      System.getLogger("dev.weft")
          .log(
              Level.WARNING,
              "This rank has no room for a stage, so one of its groups reduces through links, which"
                  + " is slower. "
                  + shortage.getMessage()
                  + ". Once there is room, a new group from split() gets stages");
      return Window.NONE;
    }
    return exchange.window(ranks.rank(ranks.me() + 1)).handleOf(stage);
  }

  @Override
  public void close() {
    if (arena.scope().isAlive()) {
      arena.close();
    }
  }
}
