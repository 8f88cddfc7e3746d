package dev.weft.internal.algorithm;

import static dev.weft.internal.algorithm.AlgorithmTable.MESH_RANKS;
import static dev.weft.internal.algorithm.AlgorithmTable.SHARE_BYTES;
import static dev.weft.internal.algorithm.TreePipeline.EVERYONE;

import java.lang.foreign.MemorySegment;
import java.util.stream.IntStream;

/**
 * States each collective as blocks for the {@link TreePipeline}: which rank is a block's root, and
 * who receives it. None of these begins with a message to the next rank.
 */
final class TreeCollectives implements AutoCloseable {
  private final TreePipeline pipeline;
  private final ReceiveReducer reducer;
  private final LongLinkVote vote;
  private final HostLayout hosts;
  private final int rank;
  private final boolean canonical;

  TreeCollectives(
      GroupTopology topology, Exchange exchange, ReceiveReducer reducer, ScratchBuffer scratch) {
    // On a ring, a chain must pass from each rank to its neighbour, whatever their hosts.
    hosts =
        topology.isRing()
            ? new HostLayout(IntStream.range(0, topology.size()).toArray())
            : topology.hosts();
    this.reducer = reducer;
    rank = topology.rank();
    canonical = topology.isCanonical();
    vote = new LongLinkVote(exchange, rank, topology.size());
    boolean defersFolds = topology.isSwitched() && !canonical;
    pipeline = new TreePipeline(exchange, reducer, hosts, rank, defersFolds, scratch);
  }

  void broadcast(Algorithm algorithm, Blocks data, int root) {
    MemorySegment memory = data.memory(0);
    pipeline.add(root, EVERYONE, memory, data.offset(0), memory, data.offset(0), data.length(0));
    pipeline.spread(downwards(algorithm));
  }

  void allGather(Algorithm algorithm, Blocks in, Blocks out) {
    for (int block = 0; block < out.count(); block++) {
      pipeline.add(
          block,
          EVERYONE,
          in.memory(0),
          in.offset(0),
          out.memory(block),
          out.offset(block),
          out.length(block));
    }
    pipeline.spread(downwards(algorithm));
  }

  void reduceScatter(Algorithm algorithm, Blocks in, Blocks out) {
    for (int block = 0; block < in.count(); block++) {
      pipeline.add(
          canonical ? hosts.member(hosts.count() - 1, hosts.positionOf(block)) : block,
          block,
          in.memory(block),
          in.offset(block),
          out.memory(0),
          out.offset(0),
          in.length(block));
    }
    reduceBlocks(algorithm);
  }

  void allReduce(Algorithm algorithm, Blocks in, Blocks out) {
    if (algorithm == Algorithm.HOST_STARS
        && isPairWithALoneRank()
        && (canonical || reducer.partialScale() > 1)) {
      // The lone rank's elements cross, and not the other host's, which are more or wider.
      addShares(hosts.size(0) == 1 ? 1 : 0, 1, EVERYONE, in, out);
    } else if (algorithm == Algorithm.HOST_STARS || !canonical) {
      int fewest = Math.min(hosts.count(), MESH_RANKS);
      addShares(
          0, Math.clamp(in.length(0) / SHARE_BYTES, fewest, hosts.count()), EVERYONE, in, out);
    } else {
      addShares(hosts.count() - 1, 1, EVERYONE, in, out);
    }
    reduceBlocks(algorithm);
  }

  /** Only the root has an output. */
  void reduce(Algorithm algorithm, Blocks in, Blocks out, int root) {
    switch (algorithm) {
      case SCATTER_GATHER -> addShares(hosts.hostOf(root) + 1, hosts.count() - 1, root, in, out);
      case HOST_CHAINS -> addShares(hosts.count() - 1, 1, root, in, out);
      default -> addRange(root, root, in, out, 0, in.length(0));
    }
    reduceBlocks(algorithm);
  }

  private boolean isPairWithALoneRank() {
    return hosts.count() == 2 && (hosts.size(0) == 1) != (hosts.size(1) == 1);
  }

  /** Divides a buffer evenly among some consecutive hosts, and each host's part among its ranks. */
  private void addShares(int firstHost, int hostCount, int receiver, Blocks in, Blocks out) {
    for (int part = 0; part < hostCount; part++) {
      int host = (firstHost + part) % hosts.count();
      long start = Blocks.boundary(in.length(0), part, hostCount);
      long bytes = Blocks.boundary(in.length(0), part + 1, hostCount) - start;
      int shares = Math.clamp(bytes / SHARE_BYTES, 1, hosts.size(host));
      for (int share = 0; share < shares; share++) {
        long from = Blocks.boundary(bytes, share, shares);
        long length = Blocks.boundary(bytes, share + 1, shares) - from;
        addRange(hosts.member(host, share), receiver, in, out, start + from, length);
      }
    }
  }

  private void addRange(int root, int receiver, Blocks in, Blocks out, long start, long bytes) {
    boolean receives = receiver == EVERYONE || receiver == rank;
    pipeline.add(
        root,
        receiver,
        in.memory(0),
        in.offset(0) + start,
        receives ? out.memory(0) : MemorySegment.NULL,
        receives ? out.offset(0) + start : 0,
        bytes);
  }

  private void reduceBlocks(Algorithm algorithm) {
    TreeShape down = downwards(algorithm);
    TreeShape up =
        switch (down) {
          // A star folds in rank order only if every rank's elements reach the root as they are.
          case HOST_STAR -> canonical ? TreeShape.FLAT : down;
          // Both ways then use the same stream, from each host to the next.
          case HOST_CHAIN_FORWARDS -> TreeShape.HOST_CHAIN_BACKWARDS;
          default -> down;
        };
    // One round of these chains fills a short link. More would only wait in its queue, and there
    // delay the acknowledgements on which the incoming stream depends.
    boolean oneRoundFills =
        algorithm == Algorithm.HOST_CHAINS && !canonical && hosts.count() == hosts.ranks();
    pipeline.reduce(up, down, !oneRoundFills || vote.anyLinkIsLong());
  }

  private static TreeShape downwards(Algorithm algorithm) {
    return switch (algorithm) {
      case TREE -> TreeShape.BINOMIAL;
      case CHAIN -> TreeShape.CHAIN;
      case HOST_CHAINS -> TreeShape.HOST_CHAIN_FORWARDS;
      default -> TreeShape.HOST_STAR;
    };
  }

  @Override
  public void close() {
    pipeline.close();
  }
}
