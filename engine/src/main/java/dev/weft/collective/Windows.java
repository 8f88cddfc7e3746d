package dev.weft.collective;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.kernel.Fold;
import dev.weft.transport.Window;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Collectives in which each rank does its share of the work directly in everyone's arena memory,
 * between two rounds of flags: nothing is staged.
 *
 * <p>Peers write only whole pages of an output, which its owner can cut off after a failure. Each
 * rank computes the edges of its own output itself, in scratch, because its input must stay
 * unchanged until everyone has read it.
 */
final class Windows implements AutoCloseable {
  private static final int IN_HANDLE = 0;
  private static final int IN_OFFSET = 1;
  private static final int OUT_HANDLE = 2;
  private static final int OUT_OFFSET = 3;
  private static final int CARD_WORDS = 4;
  private static final long CARD_BYTES = 8L * CARD_WORDS;
  private static final int EVERYONE = -1;

  private final Exchange exchange;
  private final Reducer reducer;
  private final Direct direct;
  private final Team team;
  private final Scratch edges;
  private final Scratch wire;

  /** Everyone's card. The JIT compiles reads of an array far more quickly than of a segment. */
  private final long[] cards;

  private final MemorySegment[] ins;
  private final MemorySegment[] outs;
  private @Nullable MemorySegment exposed;
  private long exposedOffset;
  private long exposedBytes;
  private long ownViewOffset;
  private int root;

  Windows(Exchange exchange, Reducer reducer, Direct direct, Team team, Scratch edges) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.direct = direct;
    this.team = team;
    this.edges = edges;
    this.wire = new Scratch(CARD_BYTES * team.size());
    this.cards = new long[CARD_WORDS * team.size()];
    this.ins = new MemorySegment[team.size()];
    this.outs = new MemorySegment[team.size()];
  }

  /** Returns false, on every rank, if some rank's buffers are not in an arena. */
  boolean allReduce(Blocks in, Blocks out) {
    root = EVERYONE;
    return run(in, out);
  }

  /** Returns false, on every rank, if some rank's buffer is not in an arena. */
  boolean broadcast(Blocks data, int root) {
    this.root = root;
    return run(data, data);
  }

  /** After a failure: makes sure that no peer can write to the output any more. */
  void cutOff() {
    MemorySegment output = exposed;
    exposed = null;
    if (output != null && output.scope().isAlive()) {
      window(team.me() + 1).cutOff(output.asSlice(exposedOffset, exposedBytes));
    }
  }

  private boolean run(Blocks in, Blocks out) {
    boolean shared = swapCards(in, out);
    if (shared) {
      openViews(in, out);
      work(out);
      Arrays.fill(ins, MemorySegment.NULL);
      Arrays.fill(outs, MemorySegment.NULL);
    }
    exposed = null;
    return shared;
  }

  private boolean swapCards(Blocks in, Blocks out) {
    int me = team.me();
    Window window = window(me + 1);
    MemorySegment all = wire.get();
    int mine = me * CARD_WORDS;
    long inHandle = window.handleOf(in.memory(0));
    long outHandle = out.memory(0) == in.memory(0) ? inHandle : window.handleOf(out.memory(0));
    boolean shared = inHandle != Window.NONE && outHandle != Window.NONE;
    cards[mine + IN_HANDLE] = shared ? inHandle : Window.NONE;
    if (shared) {
      cards[mine + IN_OFFSET] = window.offsetOf(in.memory(0)) + in.offset(0);
      cards[mine + OUT_HANDLE] = outHandle;
      cards[mine + OUT_OFFSET] = window.offsetOf(out.memory(0)) + out.offset(0);
      exposed = me == root ? null : out.memory(0);
      exposedOffset = out.offset(0);
      exposedBytes = out.length(0);
    }
    MemorySegment.copy(cards, mine, all, JAVA_LONG, me * CARD_BYTES, CARD_WORDS);
    for (int step = 1; step < team.size(); step++) {
      int from = team.wrap(me - step);
      exchange.sendCopy(team.rank(me + step), all, me * CARD_BYTES, CARD_BYTES);
      exchange.receive(team.rank(from), all, from * CARD_BYTES, CARD_BYTES);
    }
    exchange.awaitAll();
    MemorySegment.copy(all, JAVA_LONG, 0, cards, 0, cards.length);
    for (int position = 0; position < team.size(); position++) {
      shared &= card(position, IN_HANDLE) != Window.NONE;
    }
    return shared;
  }

  private void openViews(Blocks in, Blocks out) {
    for (int position = 0; position < team.size(); position++) {
      if (position != team.me()) {
        Window window = window(position);
        ins[position] = window.view(card(position, IN_HANDLE));
        outs[position] = window.view(card(position, OUT_HANDLE));
      }
    }
    ins[team.me()] = in.memory(0);
    outs[team.me()] = out.memory(0);
    // Own buffers are reached through the caller's segments, which keeps their lifetime checks.
    int mine = team.me() * CARD_WORDS;
    ownViewOffset = card(team.me(), OUT_OFFSET);
    cards[mine + IN_OFFSET] = in.offset(0);
    cards[mine + OUT_OFFSET] = out.offset(0);
  }

  private void work(Blocks out) {
    long bytes = out.length(0);
    long pageMask = window(team.me() + 1).pageBytes() - 1;
    long head = 0;
    long tail = 0;
    for (int position = 0; position < team.size(); position++) {
      long offset = position == team.me() ? ownViewOffset : card(position, OUT_OFFSET);
      head = Math.max(head, -offset & pageMask);
      tail = Math.max(tail, (offset + bytes) & pageMask);
    }
    long start = Math.min(bytes, (head + 7) & -8);
    long end = tail == 0 ? bytes : Math.max(start, (bytes - tail) & -8);
    long from = start + Blocks.boundary(end - start, team.me(), team.size());
    long to = start + Blocks.boundary(end - start, team.me() + 1, team.size());
    boolean hasEdges = team.me() != root && (start > 0 || end < bytes);
    if (hasEdges) {
      computeEdge(0, start, 0);
      computeEdge(end, bytes - end, start);
    }
    computeShare(from, to - from);
    // Nobody may trust this rank's share if one of its sources gave up meanwhile.
    for (int step = 1; step < team.size(); step++) {
      window(team.me() + step).verify();
    }
    direct.barrier(team);
    if (hasEdges) {
      Blocks.copy(edges.get(), 0, out.memory(0), out.offset(0), start);
      Blocks.copy(edges.get(), start, out.memory(0), out.offset(0) + end, bytes - end);
    }
  }

  private void computeShare(long start, long bytes) {
    if (root == EVERYONE) {
      Fold fold = withInputs(start);
      for (int position = 0; position < team.size(); position++) {
        fold.output(outs[position], card(position, OUT_OFFSET) + start);
      }
      fold.run(bytes);
      return;
    }
    for (long at = start; at < start + bytes; at += AlgorithmTable.CHUNK_BYTES) {
      long length = Math.min(AlgorithmTable.CHUNK_BYTES, start + bytes - at);
      for (int step = 1; step < team.size(); step++) {
        int position = team.wrap(root + step);
        MemorySegment.copy(
            ins[root],
            card(root, IN_OFFSET) + at,
            outs[position],
            card(position, OUT_OFFSET) + at,
            length);
      }
    }
  }

  private void computeEdge(long start, long bytes, long edgeOffset) {
    if (root == EVERYONE) {
      Fold fold = withInputs(start);
      fold.output(edges.get(), edgeOffset);
      fold.run(bytes);
    } else {
      MemorySegment.copy(ins[root], card(root, IN_OFFSET) + start, edges.get(), edgeOffset, bytes);
    }
  }

  private Fold withInputs(long start) {
    Fold fold = reducer.kernels(team.size());
    for (int position = 0; position < team.size(); position++) {
      fold.input(ins[position], card(position, IN_OFFSET) + start);
    }
    return fold;
  }

  private long card(int position, int field) {
    return cards[position * CARD_WORDS + field];
  }

  private Window window(int position) {
    Window window = exchange.pipe(team.rank(position)).link.window();
    if (window == null) {
      throw new IllegalStateException("a shared-memory link has no window");
    }
    return window;
  }

  @Override
  public void close() {
    wire.close();
  }
}
