package dev.weft.internal.algorithm;

import dev.weft.internal.kernel.Reducer;
import org.jspecify.annotations.Nullable;

/**
 * Holds one group's instance of each algorithm, and the rank subsets and scratch that they share.
 */
final class AlgorithmContext implements AutoCloseable {
  final GroupTopology topology;
  final AlgorithmTable table;
  final Exchange exchange;
  final ReceiveReducer reducer;
  final RankSubset all;
  final boolean hasEqualIslands;

  /** Holds the input of an algorithm, which is then free to use the other scratch. */
  final ScratchBuffer packing = new ScratchBuffer(AlgorithmTable.MEDIUM_BYTES);

  final DirectAlgorithm direct;
  final BruckAlgorithm bruck;
  final RecursiveDoubling doubling;
  final BinomialTree tree;
  final RingAlgorithm ring;
  final ChainAlgorithm chain;
  final ScatterGatherReduce scatterGather;
  final RingRelay relay;

  private final ScratchBuffer working = new ScratchBuffer(AlgorithmTable.MEDIUM_BYTES);
  private @Nullable ZeroCopyAlgorithm zeroCopy;
  private @Nullable StagedAllReduce staged;
  private @Nullable WideReductions wide;
  private @Nullable RankSubset island;
  private @Nullable RankSubset counterparts;
  private @Nullable RankSubset byIsland;

  AlgorithmContext(GroupTopology topology, Exchange exchange, Reducer kernels) {
    this.topology = topology;
    this.exchange = exchange;
    table = new AlgorithmTable(topology);
    reducer = new ReceiveReducer(exchange, kernels);
    all = RankSubset.ofAll(topology.size(), topology.rank());
    hasEqualIslands = topology.hasEqualIslands();
    direct = new DirectAlgorithm(exchange, reducer);
    bruck = new BruckAlgorithm(exchange, reducer, working);
    doubling = new RecursiveDoubling(exchange, reducer, working);
    tree = new BinomialTree(exchange, reducer, working);
    ring = new RingAlgorithm(exchange, reducer, working);
    chain = new ChainAlgorithm(exchange, reducer, working);
    scatterGather = new ScatterGatherReduce(exchange, reducer, working);
    relay = new RingRelay(exchange, working);
  }

  /**
   * Sends the signature to the next rank and checks the previous rank's. Ranks that disagree may
   * pick different peers and wait for ever, so every algorithm that does not begin this way by
   * itself is preceded by this.
   */
  void signalNeighbours() {
    exchange.signal(all.rank(all.me() + 1), all.rank(all.me() - 1));
  }

  ZeroCopyAlgorithm zeroCopy() {
    if (zeroCopy == null) {
      zeroCopy = new ZeroCopyAlgorithm(exchange, reducer, direct, all, working);
    }
    return zeroCopy;
  }

  StagedAllReduce staged() {
    if (staged == null) {
      staged = new StagedAllReduce(exchange, reducer, direct, all);
    }
    return staged;
  }

  WideReductions wide() {
    if (wide == null) {
      wide = new WideReductions(this);
    }
    return wide;
  }

  void cutOffPeers() {
    if (zeroCopy != null) {
      zeroCopy.cutOff();
    }
  }

  RankSubset island() {
    if (island == null) {
      island = topology.island();
    }
    return island;
  }

  RankSubset counterparts() {
    if (counterparts == null) {
      counterparts = topology.counterparts();
    }
    return counterparts;
  }

  RankSubset byIsland() {
    if (byIsland == null) {
      byIsland = topology.byIsland();
    }
    return byIsland;
  }

  @Override
  public void close() {
    if (staged != null) {
      staged.close();
    }
    if (wide != null) {
      wide.close();
    }
    reducer.close();
    working.close();
    packing.close();
  }
}
