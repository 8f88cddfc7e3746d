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

  /** Holds the input of an algorithm, which is then free to use the other scratch. */
  final ScratchBuffer packing = new ScratchBuffer(AlgorithmTable.MEDIUM_BYTES);

  final DirectAlgorithm direct;
  final BruckAlgorithm bruck;
  final RecursiveDoubling doubling;
  final BinomialTree tree;
  final RingAlgorithm ring;
  final RingRelay relay;

  private final ScratchBuffer working = new ScratchBuffer(AlgorithmTable.MEDIUM_BYTES);
  private @Nullable ZeroCopyAlgorithm zeroCopy;
  private @Nullable StagedAllReduce staged;
  private @Nullable SharedStages stages;
  private @Nullable ManyRankCollectives manyRanks;
  private @Nullable TreeCollectives trees;
  private @Nullable RankSubset hostMates;
  private @Nullable RankSubset counterparts;

  AlgorithmContext(GroupTopology topology, Exchange exchange, Reducer kernels) {
    this.topology = topology;
    this.exchange = exchange;
    table = new AlgorithmTable(topology);
    reducer = new ReceiveReducer(exchange, kernels);
    all = RankSubset.ofAll(topology.size(), topology.rank());
    direct = new DirectAlgorithm(exchange, reducer);
    bruck = new BruckAlgorithm(exchange, reducer, working);
    doubling = new RecursiveDoubling(exchange, reducer, working);
    tree = new BinomialTree(exchange, topology.hosts(), topology.rank(), working);
    ring = new RingAlgorithm(exchange, reducer, working);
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
      SharedStages shared = table.hasManyOnOneHost() && hasStages() ? stages : null;
      zeroCopy = new ZeroCopyAlgorithm(exchange, reducer, direct, all, working, shared);
    }
    return zeroCopy;
  }

  StagedAllReduce staged() {
    if (staged == null) {
      staged = new StagedAllReduce(exchange, reducer, direct, all);
    }
    return staged;
  }

  /** Whether {@link #manyRanks} can run. The first call is collective. */
  boolean hasStages() {
    return stages().open();
  }

  ManyRankCollectives manyRanks() {
    if (manyRanks == null) {
      manyRanks = new ManyRankCollectives(exchange, reducer, stages(), all);
    }
    return manyRanks;
  }

  private SharedStages stages() {
    if (stages == null) {
      stages = new SharedStages(exchange, bruck, all);
    }
    return stages;
  }

  TreeCollectives trees() {
    if (trees == null) {
      trees = new TreeCollectives(topology, exchange, reducer, working);
    }
    return trees;
  }

  void cutOffPeers() {
    if (zeroCopy != null) {
      zeroCopy.cutOff();
    }
  }

  RankSubset hostMates() {
    if (hostMates == null) {
      hostMates = topology.hosts().hostMates(all.me());
    }
    return hostMates;
  }

  RankSubset counterparts() {
    if (counterparts == null) {
      counterparts = topology.hosts().counterparts(all.me());
    }
    return counterparts;
  }

  @Override
  public void close() {
    if (staged != null) {
      staged.close();
    }
    if (stages != null) {
      stages.close();
    }
    if (trees != null) {
      trees.close();
    }
    reducer.close();
    working.close();
    packing.close();
  }
}
