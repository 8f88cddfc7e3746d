package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.PARTIALS_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.TREE_CHUNK_BYTES;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Moves blocks along {@link SpanningTrees}, all at once and chunk by chunk. A block may be reduced
 * on its way up to its root, and then goes down to everyone or straight to one rank.
 *
 * <p>All ranks follow one schedule of <em>rounds</em>, though none waits for a round to begin.
 * Every root handles its chunk k in round k. A chunk is read one round after it was sent inside a
 * host, and {@link #lag} rounds after it was sent to another. So both ends of a link agree on the
 * order of its messages, and a rank waits only for what its peers do in earlier rounds, which rules
 * out a deadlock. The lag keeps the network busy while ranks fold and copy.
 */
final class TreePipeline implements AutoCloseable {
  /** The receiver of a block that every rank gets. */
  static final int EVERYONE = -1;

  private static final int LONGEST_LAG = 32;

  /** Cuts fall on cache lines, so a chunk can be longer than an even part, by less than this. */
  private static final long SPARE_BYTES = 128;

  /** One block and its way. */
  private static final class Route {
    int root;
    int receiver;
    long bytes;
    MemorySegment in = MemorySegment.NULL;
    long inOffset;
    MemorySegment out = MemorySegment.NULL;
    long outOffset;

    /** The rounds in which this rank handles the first chunk. */
    int upRound;

    int downRound;

    /** Whether any rank holds chunks of this block in scratch. */
    boolean needsSlots;

    /** The slots of scratch in which chunks wait for the link, and the last message from each. */
    long firstSlot;

    long slotBytes;
    final long[] slotMessages = new long[LONGEST_LAG + 1];
    int slotsPeer;
    long lastMessage;
  }

  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final HostLayout hosts;
  private final int rank;
  private final boolean defersFolds;
  private final SpanningTrees trees;
  private final ScratchBuffer wideInputs;
  private final long slotsBytes;
  private final ScratchBuffer slots;
  private final long[] loads;
  private final List<Route> routes = new ArrayList<>();
  private int routeCount;
  private int chunks;
  private int lag;
  private int scale;

  /**
   * If it defers folds, a root that keeps its result adds what comes from another host last, and
   * does not wait for it. The next slice can then begin to send. That is not rank order.
   */
  TreePipeline(
      Exchange exchange,
      ReceiveReducer reducer,
      HostLayout hosts,
      int rank,
      boolean defersFolds,
      ScratchBuffer scratch) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.hosts = hosts;
    this.rank = rank;
    this.defersFolds = defersFolds;
    trees = new SpanningTrees(hosts, rank);
    wideInputs = scratch;
    slotsBytes = PARTIALS_BYTES + 2 * SPARE_BYTES * Float.BYTES * hosts.ranks();
    slots = new ScratchBuffer(slotsBytes);
    loads = new long[hosts.largestSize()];
  }

  /**
   * Adds a block to the next run, which may have one for each rank. The input is read on every rank
   * of a reduction, and otherwise only on the root. The output is written only on receivers.
   */
  void add(
      int root,
      int receiver,
      MemorySegment in,
      long inOffset,
      MemorySegment out,
      long outOffset,
      long bytes) {
    if (bytes == 0) {
      return;
    }
    if (routeCount == routes.size()) {
      routes.add(new Route());
    }
    Route route = routes.get(routeCount++);
    route.root = root;
    route.receiver = receiver;
    route.in = in;
    route.inOffset = inOffset;
    route.out = out;
    route.outOffset = outOffset;
    route.bytes = bytes;
  }

  /** Copies each block from its root to everyone. */
  void spread(TreeShape shape) {
    chunks = chunksOfLongestBlock();
    lag = chunks;
    run(false, shape, shape);
  }

  /**
   * Reduces each block, and gives the result to its receiver. Unless ranks may run ahead, the lag
   * is one round.
   */
  void reduce(TreeShape up, TreeShape down, boolean runAhead) {
    scale = reducer.partialScale();
    boolean partialsTravel = !trees.isFlat(up, scale);
    for (int k = 0; k < routeCount; k++) {
      Route route = routes.get(k);
      route.needsSlots =
          route.receiver == EVERYONE
              ? partialsTravel && scale > 1
              : partialsTravel || route.receiver != route.root;
    }
    long load = heaviestLoad();
    // A gateway has slots for one round more than the lag, so at least two rounds must fit.
    chunks = Math.max(chunksOfLongestBlock(), (int) Math.ceilDiv(2 * load * scale, PARTIALS_BYTES));
    long roundBytes = (load / chunks + SPARE_BYTES * Math.max(1, routeCount)) * scale;
    int longestLag = Math.min(chunks, LONGEST_LAG);
    if (!runAhead) {
      lag = 1;
    } else {
      lag = load == 0 ? chunks : Math.clamp(slotsBytes / roundBytes - 1, 1, longestLag);
    }
    long used = 0;
    for (int k = 0; k < routeCount; k++) {
      Route route = routes.get(k);
      TreeNode node = trees.node(up, route.root, scale);
      route.upRound = -node.roundsFromRoot(lag);
      if (route.needsSlots && node.children.length > 0) {
        route.firstSlot = used;
        route.slotBytes = ((route.bytes / chunks + SPARE_BYTES) & -64) * scale;
        used += route.slotBytes * (lag + 1);
        Arrays.fill(route.slotMessages, 0, lag + 1, 0);
      }
    }
    run(true, up, down);
  }

  private int chunksOfLongestBlock() {
    long longest = 1;
    for (int k = 0; k < routeCount; k++) {
      longest = Math.max(longest, routes.get(k).bytes);
    }
    return (int) Math.ceilDiv(longest, TREE_CHUNK_BYTES);
  }

  /** The most bytes of blocks that need slots, and for which any one rank is its host's gateway. */
  private long heaviestLoad() {
    long heaviest = 0;
    for (int size : hosts.distinctSizes()) {
      Arrays.fill(loads, 0, size, 0);
      for (int k = 0; k < routeCount; k++) {
        Route route = routes.get(k);
        int gateway = hosts.positionOf(route.root) % size;
        loads[gateway] += route.needsSlots ? route.bytes : 0;
        heaviest = Math.max(heaviest, loads[gateway]);
      }
    }
    return heaviest;
  }

  private void run(boolean reduces, TreeShape up, TreeShape down) {
    int first = Integer.MAX_VALUE;
    int last = 0;
    for (int k = 0; k < routeCount; k++) {
      Route route = routes.get(k);
      route.downRound =
          route.receiver == EVERYONE
              ? trees.node(down, route.root, 1).roundsFromRoot(lag)
              : hosts.hostOf(route.receiver) == hosts.hostOf(route.root) ? 1 : lag;
      first = Math.min(first, reduces ? route.upRound : route.downRound);
      last = Math.max(last, route.downRound + chunks);
    }
    for (int round = first; round < last; round++) {
      for (int k = 0; k < routeCount; k++) {
        Route route = routes.get(k);
        if (reduces && length(route, round - route.upRound) > 0) {
          ascend(route, trees.node(up, route.root, scale), round - route.upRound);
        }
        if (length(route, round - route.downRound) > 0) {
          descend(route, down, round - route.downRound, reduces);
        }
      }
    }
    exchange.allowOverlap();
    while (routeCount > 0) {
      Route route = routes.get(--routeCount);
      if (route.lastMessage > 0) {
        exchange.awaitTaken(route.slotsPeer, route.lastMessage);
        route.lastMessage = 0;
      }
      route.in = MemorySegment.NULL;
      route.out = MemorySegment.NULL;
    }
  }

  private long start(Route route, int chunk) {
    return Blocks.boundary(route.bytes, chunk, chunks);
  }

  private long length(Route route, int chunk) {
    return chunk < 0 || chunk >= chunks ? 0 : start(route, chunk + 1) - start(route, chunk);
  }

  /** Leaves send their elements, and the other ranks below the root send partial results. */
  private void ascend(Route route, TreeNode node, int chunk) {
    long start = start(route, chunk);
    long bytes = length(route, chunk);
    boolean isRoot = route.root == rank;
    if (node.children.length == 0) {
      exchange.sendOperand(node.parent, route.in, route.inOffset + start, bytes);
    } else if (isRoot && route.receiver == rank && canDefer(node)) {
      foldRemoteLater(route, node, start, bytes);
    } else if (isRoot && (route.receiver == EVERYONE || route.receiver == rank)) {
      fold(route, node, start, bytes, route.out, route.outOffset + start);
    } else if (route.receiver == EVERYONE && scale == 1) {
      // The result will replace it, and a link may send the caller's memory with no copy.
      fold(route, node, start, bytes, route.out, route.outOffset + start);
      exchange.sendOperand(node.parent, route.out, route.outOffset + start, bytes);
    } else {
      int next = isRoot ? route.receiver : node.parent;
      int slot = chunk % (lag + 1);
      long offset = route.firstSlot + slot * route.slotBytes;
      exchange.awaitTaken(next, route.slotMessages[slot]);
      fold(route, node, start, bytes, slots.get(), offset);
      exchange.sendCopy(next, slots.get(), offset, isRoot ? bytes : bytes * scale);
      route.slotsPeer = next;
      route.lastMessage = exchange.posted(next);
      route.slotMessages[slot] = route.lastMessage;
    }
  }

  private void fold(
      Route route, TreeNode node, long start, long bytes, MemorySegment to, long toOffset) {
    if (node.wideChildren.length > 0) {
      reducer.startingFrom(foldWideChildren(node.wideChildren, bytes * scale));
    }
    boolean isRoot = route.root == rank;
    int divisor = isRoot ? hosts.ranks() : ReceiveReducer.PARTIAL;
    reducer
        .withPartials(false, !isRoot)
        .foldAll(node.otherInputs, route.in, route.inOffset + start, to, toOffset, bytes, divisor);
  }

  /** Several deferred folds into one place would be made in the order of their arrival. */
  private boolean canDefer(TreeNode node) {
    return defersFolds && scale == 1 && node.soleRemoteChild != TreeNode.NONE;
  }

  private void foldRemoteLater(Route route, TreeNode node, long start, long bytes) {
    MemorySegment own = route.in;
    long ownOffset = route.inOffset + start;
    long offset = route.outOffset + start;
    if (node.localInputs.size() > 1) {
      reducer.foldAll(
          node.localInputs, own, ownOffset, route.out, offset, bytes, ReceiveReducer.PARTIAL);
      own = route.out;
      ownOffset = offset;
    }
    reducer.foldPeerLater(
        node.soleRemoteChild, own, ownOffset, route.out, offset, bytes, hosts.ranks());
  }

  /** In a pass of their own, since a link may lend too few wide values to match 8 narrow bytes. */
  private MemorySegment foldWideChildren(int[] children, long bytes) {
    MemorySegment sum = wideInputs.get();
    exchange.receive(children[0], sum, 0, bytes);
    exchange.awaitReceived(children[0], 0);
    reducer.selectPartials();
    for (int child = 1; child < children.length; child++) {
      reducer.foldPeer(children[child], false, sum, 0, sum, 0, bytes, ReceiveReducer.PARTIAL);
    }
    reducer.selectElements();
    return sum;
  }

  private void descend(Route route, TreeShape shape, int chunk, boolean reduced) {
    long start = start(route, chunk);
    long offset = route.outOffset + start;
    long bytes = length(route, chunk);
    if (route.receiver != EVERYONE) {
      if (route.receiver == rank && route.root != rank) {
        exchange.receive(route.root, route.out, offset, bytes);
      }
      return;
    }
    TreeNode node = trees.node(shape, route.root, 1);
    if (route.root != rank) {
      exchange.receive(node.parent, route.out, offset, bytes);
      if (node.children.length > 0) {
        exchange.awaitReceived(node.parent, 0);
      }
    } else if (!reduced) {
      Blocks.copy(route.in, route.inOffset + start, route.out, offset, bytes);
    }
    for (int child : node.children) {
      exchange.send(child, route.out, offset, bytes);
    }
  }

  @Override
  public void close() {
    slots.close();
  }
}
