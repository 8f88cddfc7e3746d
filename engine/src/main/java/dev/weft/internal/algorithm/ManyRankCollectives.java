package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.LEAST_SHARE_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.LENDING_BYTES;
import static dev.weft.internal.algorithm.AlgorithmTable.SMALL_BYTES;
import static dev.weft.internal.algorithm.Blocks.CACHE_LINE;

import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.memory.SegmentCopy;

/**
 * The collectives of many ranks on one host, on {@link SharedStages}. The only messages are those
 * of barriers, so a rank needs O(log N) links. It writes only its own stage and its own output, and
 * reads only what it needs. Reductions fold in rank order.
 */
final class ManyRankCollectives {
  /** In place of a root, where every rank sends or receives. */
  static final int EVERYONE = -1;

  private static final int NO_BLOCK = -1;

  /** A chunk of this length is still in cache when the peers read it. */
  private static final long LONGEST_CHUNK = 256 << 10;

  private final Exchange exchange;
  private final ReceiveReducer reducer;
  private final SharedStages stages;
  private final PeerBlocks peers;
  private final RankSubset ranks;
  private final int me;
  private final int size;
  private final Blocks shares = new Blocks();
  private final Blocks nothing = new Blocks();

  ManyRankCollectives(
      Exchange exchange, ReceiveReducer reducer, SharedStages stages, RankSubset ranks) {
    this.exchange = exchange;
    this.reducer = reducer;
    this.stages = stages;
    this.ranks = ranks;
    peers = new PeerBlocks(stages, ranks);
    me = ranks.me();
    size = ranks.size();
  }

  /**
   * A reduce, or an all-reduce for {@link #EVERYONE}. The ranks from the root on each fold one
   * share. They publish a chunk's result with the next chunk, in the slot of their own share.
   */
  void reduce(Blocks in, Blocks out, int root) {
    long bytes = in.length(0);
    int first = Math.max(root, 0);
    int own = ranks.wrap(me - first);
    boolean receives = root == EVERYONE || root == me;
    // A root that folds everything saves a barrier, and has so little that it is one chunk.
    boolean alone = root != EVERYONE && bytes * size <= SMALL_BYTES;
    int folders = alone ? 1 : Math.clamp(bytes / LEAST_SHARE_BYTES, 1, size);
    shares.divide(in.memory(0), in.offset(0), bytes, folders);
    boolean publishesResults = root == EVERYONE || folders > 1;
    long longest = shares.longest();
    long chunk = chunkBytes(longest, folders);
    publishFirst(shares, own, chunk, mayLend(bytes, 1), own, 0, size);
    for (long start = 0; start < longest; start += chunk) {
      long length = own < folders ? shares.chunk(own, start, chunk) : 0;
      if (length > 0) {
        Reducer fold = withInputs(shares, own, start);
        if (receives) {
          fold.output(out.memory(0), out.offset(0) + shares.offset(own) - in.offset(0) + start);
        }
        if (me != root) {
          fold.output(stages.memory(), stages.ownHalf() + own * chunk);
        }
        fold.run(length);
      }
      if (publishesResults) {
        publishNext(shares, own, start + chunk);
      }
      if (receives) {
        collectResults(out, first, start, chunk);
      }
    }
    peers.end(publishesResults);
    countReduction(root, first, own);
    shares.clear();
  }

  void reduceScatter(Blocks in, Blocks out) {
    long longest = in.longest();
    long chunk = chunkBytes(longest, size);
    chunk = publishFirst(in, me, chunk, mayLend(longest, size), me, 0, size) ? longest : chunk;
    for (long start = 0; start < longest; start += chunk) {
      publishNext(in, me, start);
      long length = in.chunk(me, start, chunk);
      if (length > 0) {
        Reducer fold = withInputs(in, me, start);
        fold.output(out.memory(0), out.offset(0) + start);
        fold.run(length);
      }
    }
    peers.end(false);
    for (int position = 0; position < size; position++) {
      count(position, in.length(position), in.length(me));
    }
  }

  /**
   * A scatter, or an all-to-all for {@link #EVERYONE}.
   *
   * @param longest the length of the longest block on any rank
   */
  void scatter(Blocks in, Blocks out, int root, long longest) {
    copy(in, size, out, root, longest, mayLend(longest, size));
    if (in.count() > 0) {
      in.copyTo(me, out, root == EVERYONE ? me : 0);
    }
    for (int position = 0; position < in.count(); position++) {
      count(position, in.length(position), 0);
    }
  }

  /** A gather, or an all-gather for {@link #EVERYONE}. Only receivers have output blocks. */
  void gather(Blocks in, Blocks out, int root) {
    long longest = root == EVERYONE ? out.longest() : in.length(0);
    copy(in, 1, out, EVERYONE, longest, mayLend(longest, root == EVERYONE ? 1 : size));
    if (out.count() > 0) {
      in.copyTo(0, out, me);
    }
    if (root == EVERYONE) {
      countSentToAll(in.length(0));
    } else {
      count(root, in.length(0), 0);
    }
  }

  void broadcast(Blocks data, int root) {
    long bytes = data.length(0);
    copy(root == me ? data : nothing, 1, data, root, bytes, mayLend(bytes, 1));
    if (root == me) {
      countSentToAll(bytes);
    }
  }

  /**
   * Fills each output block from one sender, but for the block that this rank sends to itself.
   *
   * @param blocks how many input blocks a sender has: one for each rank, or one for all
   * @param sender the only one, or {@link #EVERYONE}
   */
  private void copy(Blocks in, int blocks, Blocks out, int sender, long longest, boolean mayLend) {
    int first = Math.max(sender, 0);
    int senders = sender == EVERYONE ? size : 1;
    int wanted = blocks == 1 ? 0 : me;
    int kept = blocks == 1 ? NO_BLOCK : me;
    long chunk = chunkBytes(longest, blocks);
    chunk = publishFirst(in, kept, chunk, mayLend, wanted, first, senders) ? longest : chunk;
    for (long start = 0; start < longest; start += chunk) {
      publishNext(in, kept, start);
      for (int step = 0; step < out.count(); step++) {
        int block = (me + step) % out.count();
        long length = out.chunk(block, start, chunk);
        int from = first + block;
        if (from != me && length > 0) {
          SegmentCopy.copy(
              peers.memory(from),
              peers.offset(from, wanted, start),
              out.memory(block),
              out.offset(block) + start,
              length);
        }
      }
    }
    peers.end(false);
    for (int block = 0; block < out.count(); block++) {
      count(first + block, 0, out.length(block));
    }
  }

  /** Returns whether all senders lend. Their blocks then need not be cut into chunks. */
  private boolean publishFirst(
      Blocks in, int kept, long chunk, boolean mayLend, int wanted, int first, int senders) {
    peers.begin(in, chunk, mayLend);
    peers.offer(in, kept, 0);
    stages.publish();
    return peers.locate(wanted, first, senders);
  }

  private void publishNext(Blocks in, int kept, long start) {
    if (start > 0) {
      peers.offer(in, kept, start);
      stages.publish();
    }
  }

  /** Whether the copies of so many blocks are worth saving. */
  private static boolean mayLend(long blockBytes, int blocks) {
    return blockBytes * blocks >= LENDING_BYTES;
  }

  private Reducer withInputs(Blocks in, int block, long start) {
    Reducer fold = reducer.kernelsFor(size, size);
    for (int position = 0; position < size; position++) {
      if (position == me) {
        fold.input(in.memory(block), in.offset(block) + start);
      } else {
        fold.input(peers.memory(position), peers.offset(position, block, start));
      }
    }
    return fold;
  }

  private void collectResults(Blocks out, int first, long start, long chunk) {
    for (int step = 0; step < shares.count(); step++) {
      int share = (me + step) % shares.count();
      int folder = ranks.wrap(first + share);
      if (folder != me) {
        Blocks.copy(
            stages.memory(),
            stages.publishedHalf(folder) + share * chunk,
            out.memory(0),
            out.offset(0) + shares.chunkOffset(share, start) - shares.offset(0),
            shares.chunk(share, start, chunk));
      }
    }
  }

  /** The fewest equal chunks that fit. Short blocks share cache lines, and others start on one. */
  private long chunkBytes(long longest, int slots) {
    if (longest < CACHE_LINE) {
      return Math.max(Long.BYTES, (longest + Long.BYTES - 1) & -Long.BYTES);
    }
    long chunks = Math.ceilDiv(longest, Math.min(stages.room(slots), LONGEST_CHUNK));
    return (Math.ceilDiv(longest, chunks) + CACHE_LINE - 1) & -CACHE_LINE;
  }

  private void countReduction(int root, int first, int own) {
    long mine = own < shares.count() ? shares.length(own) : 0;
    for (int share = 0; share < (mine > 0 ? size : shares.count()); share++) {
      int peer = ranks.wrap(first + share);
      long theirs = share < shares.count() ? shares.length(share) : 0;
      count(
          peer,
          theirs + (root == EVERYONE || root == peer ? mine : 0),
          mine + (root == EVERYONE || root == me ? theirs : 0));
    }
  }

  private void countSentToAll(long bytes) {
    for (int position = 0; position < size; position++) {
      count(position, bytes, 0);
    }
  }

  /** Counts what the same call would send as messages. */
  private void count(int position, long sent, long received) {
    if (position != me) {
      exchange.countShared(ranks.rank(position), sent, received);
    }
  }
}
