package dev.weft.internal.algorithm;

import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import org.jspecify.annotations.Nullable;

/**
 * {@link Algorithm#WINDOW}: all-reduce and broadcast in which each rank does its share of the work
 * directly in everyone's arena memory. The ranks first swap <em>descriptors</em>, which say where
 * their buffers lie, and end with a barrier.
 *
 * <p>Peers write only whole pages of an output, which its owner can take away from them after a
 * failure. The partial pages at both ends are the <em>edges</em>. Each rank computes its own edges,
 * in scratch, because its input must stay unchanged until everyone has read it.
 */
final class ZeroCopyAlgorithm {
  private static final int IN_HANDLE = 0;
  private static final int IN_OFFSET = 1;
  private static final int OUT_HANDLE = 2;
  private static final int OUT_OFFSET = 3;
  private static final int DESCRIPTOR_WORDS = 4;
  private static final long DESCRIPTOR_BYTES = 8L * DESCRIPTOR_WORDS;
  private static final int EVERYONE = -1;

  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final DirectAlgorithm direct;
  private final RankSubset ranks;
  private final ScratchBuffer edges;

  /** Among many ranks, these take the place of a link to every peer. */
  private final @Nullable SharedStages stages;

  private final MemorySegment table;

  /** A view of the table of everyone's descriptors. It compiles more quickly than a segment. */
  private final LongBuffer descriptors;

  private final Blocks ins = new Blocks();
  private final Blocks outs = new Blocks();
  private @Nullable MemorySegment exposed;
  private long exposedOffset;
  private long exposedBytes;
  private int root;

  ZeroCopyAlgorithm(
      Exchange exchange,
      ReceiveReducer reducer,
      DirectAlgorithm direct,
      RankSubset ranks,
      ScratchBuffer edges,
      @Nullable SharedStages stages) {
    this.stages = stages;
    this.exchange = exchange;
    this.reducer = reducer;
    this.direct = direct;
    this.ranks = ranks;
    this.edges = edges;
    this.table = Arena.ofAuto().allocate(DESCRIPTOR_BYTES * ranks.size(), Blocks.CACHE_LINE);
    this.descriptors = table.asByteBuffer().order(ByteOrder.nativeOrder()).asLongBuffer();
  }

  /** Begins a call, and tells whether the peers can map both buffers. It sends nothing. */
  boolean describeBuffers(Blocks in, Blocks out) {
    Window window = window(ranks.me() + 1);
    int mine = ranks.me() * DESCRIPTOR_WORDS;
    long inHandle = window.handleOf(in.memory(0));
    long outHandle = out.memory(0) == in.memory(0) ? inHandle : window.handleOf(out.memory(0));
    boolean shared = inHandle != Window.NONE && outHandle != Window.NONE;
    descriptors.put(mine + IN_HANDLE, shared ? inHandle : Window.NONE);
    if (shared) {
      descriptors.put(mine + IN_OFFSET, window.offsetOf(in.memory(0)) + in.offset(0));
      descriptors.put(mine + OUT_HANDLE, outHandle);
      descriptors.put(mine + OUT_OFFSET, window.offsetOf(out.memory(0)) + out.offset(0));
    }
    return shared;
  }

  /**
   * Follows {@link #describeBuffers}, and returns how many ranks have their buffers in an arena. It
   * has run only if all do.
   */
  int allReduce(Blocks in, Blocks out) {
    root = EVERYONE;
    return run(in, out);
  }

  /** Returns false, on every rank, if some rank's buffer is not in an arena. */
  boolean broadcast(Blocks data, int root) {
    this.root = root;
    describeBuffers(data, data);
    return run(data, data) == ranks.size();
  }

  /** After a failure: makes sure that no peer can write to the output any more. */
  void cutOff() {
    MemorySegment output = exposed;
    exposed = null;
    if (output != null && output.scope().isAlive()) {
      window(ranks.me() + 1).cutOff(output.asSlice(exposedOffset, exposedBytes));
    }
  }

  private int run(Blocks in, Blocks out) {
    int sharers = swapDescriptors(out);
    if (sharers == ranks.size()) {
      openViews(in, out);
      work(out);
      countTraffic(out.length(0));
      ins.clear();
      outs.clear();
    }
    exposed = null;
    return sharers;
  }

  private int swapDescriptors(Blocks out) {
    if (ranks.me() != root && descriptor(ranks.me(), IN_HANDLE) != Window.NONE) {
      exposed = out.memory(0);
      exposedOffset = out.offset(0);
      exposedBytes = out.length(0);
    }
    if (stages == null) {
      direct.swap(ranks, table, DESCRIPTOR_BYTES);
    } else {
      stages.swap(table, DESCRIPTOR_BYTES);
    }
    int sharers = 0;
    for (int position = 0; position < ranks.size(); position++) {
      sharers += descriptor(position, IN_HANDLE) == Window.NONE ? 0 : 1;
    }
    return sharers;
  }

  private void openViews(Blocks in, Blocks out) {
    long bytes = out.length(0);
    for (int position = 0; position < ranks.size(); position++) {
      if (position == ranks.me()) {
        // Own buffers are reached through the caller's segments, which keeps their lifetime checks.
        ins.add(in.memory(0), in.offset(0), bytes);
        outs.add(out.memory(0), out.offset(0), bytes);
      } else {
        ins.add(view(position, IN_HANDLE), descriptor(position, IN_OFFSET), bytes);
        outs.add(view(position, OUT_HANDLE), descriptor(position, OUT_OFFSET), bytes);
      }
    }
  }

  private MemorySegment view(int position, int field) {
    long handle = descriptor(position, field);
    return stages == null ? window(position).view(handle) : stages.view(position, handle);
  }

  private void work(Blocks out) {
    long bytes = out.length(0);
    long pageMask = window(ranks.me() + 1).pageBytes() - 1;
    long head = 0;
    long tail = 0;
    for (int position = 0; position < ranks.size(); position++) {
      long offset = descriptor(position, OUT_OFFSET);
      head = Math.max(head, -offset & pageMask);
      tail = Math.max(tail, (offset + bytes) & pageMask);
    }
    long start = Math.min(bytes, (head + 7) & -8);
    long end = tail == 0 ? bytes : Math.max(start, (bytes - tail) & -8);
    long from = start + Blocks.boundary(end - start, ranks.me(), ranks.size());
    long to = start + Blocks.boundary(end - start, ranks.me() + 1, ranks.size());
    boolean hasEdges = ranks.me() != root && (start > 0 || end < bytes);
    if (hasEdges) {
      computeEdge(0, start, 0);
      computeEdge(end, bytes - end, start);
    }
    computeShare(from, to - from);
    awaitShares();
    if (hasEdges) {
      Blocks.copy(edges.get(), 0, out.memory(0), out.offset(0), start);
      Blocks.copy(edges.get(), start, out.memory(0), out.offset(0) + end, bytes - end);
    }
  }

  /** Nobody may trust this rank's share if one of its sources gave up meanwhile. */
  private void awaitShares() {
    if (stages != null) {
      stages.barrier();
      stages.barrier();
      return;
    }
    for (int step = 1; step < ranks.size(); step++) {
      window(ranks.me() + step).verify();
    }
    direct.barrier(ranks);
  }

  /** Counts what the same call would send as messages, whichever rank did the copying. */
  private void countTraffic(long bytes) {
    for (int step = 1; step < ranks.size(); step++) {
      int position = ranks.wrap(ranks.me() + step);
      if (root == EVERYONE) {
        long both = share(bytes, ranks.me()) + share(bytes, position);
        exchange.countShared(ranks.rank(position), both, both);
      } else {
        exchange.countShared(
            ranks.rank(position), ranks.me() == root ? bytes : 0, position == root ? bytes : 0);
      }
    }
  }

  private long share(long bytes, int position) {
    return Blocks.boundary(bytes, position + 1, ranks.size())
        - Blocks.boundary(bytes, position, ranks.size());
  }

  private void computeShare(long start, long bytes) {
    if (root == EVERYONE) {
      Reducer fold = withInputs(start);
      for (int position = 0; position < ranks.size(); position++) {
        fold.output(outs.memory(position), outs.offset(position) + start);
      }
      fold.run(bytes);
      return;
    }
    for (long at = start; at < start + bytes; at += AlgorithmTable.CHUNK_BYTES) {
      long length = Math.min(AlgorithmTable.CHUNK_BYTES, start + bytes - at);
      for (int step = 1; step < ranks.size(); step++) {
        int position = ranks.wrap(root + step);
        SegmentCopy.copy(
            ins.memory(root),
            ins.offset(root) + at,
            outs.memory(position),
            outs.offset(position) + at,
            length);
      }
    }
  }

  private void computeEdge(long start, long bytes, long edgeOffset) {
    if (bytes == 0) {
      return;
    }
    if (root == EVERYONE) {
      Reducer fold = withInputs(start);
      fold.output(edges.get(), edgeOffset);
      fold.run(bytes);
    } else {
      SegmentCopy.copy(ins.memory(root), ins.offset(root) + start, edges.get(), edgeOffset, bytes);
    }
  }

  private Reducer withInputs(long start) {
    Reducer fold = reducer.kernelsFor(ranks.size(), ranks.size());
    for (int position = 0; position < ranks.size(); position++) {
      fold.input(ins.memory(position), ins.offset(position) + start);
    }
    return fold;
  }

  private long descriptor(int position, int field) {
    return descriptors.get(position * DESCRIPTOR_WORDS + field);
  }

  private Window window(int position) {
    return exchange.window(ranks.rank(position));
  }
}
