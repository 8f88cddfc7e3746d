package dev.weft.collective;

import org.jspecify.annotations.Nullable;

/** One group's instance of each algorithm, with the teams and the scratch that they share. */
final class Toolkit implements AutoCloseable {
  final Layout layout;
  final AlgorithmTable table;
  final Exchange exchange;
  final Reducer reducer;
  final Team all;
  final boolean hasEqualIslands;

  /** Holds the input of an algorithm, which is then free to use the other scratch. */
  final Scratch packing = new Scratch(AlgorithmTable.MEDIUM_BYTES);

  final Direct direct;
  final Bruck bruck;
  final Butterfly butterfly;
  final Tree tree;
  final Ring ring;
  final Chain chain;
  final ScatterGather scatterGather;
  final Relay relay;

  private final Scratch working = new Scratch(AlgorithmTable.MEDIUM_BYTES);
  private @Nullable Windows windows;
  private @Nullable Stages stages;
  private @Nullable WideReductions wide;
  private @Nullable Team island;
  private @Nullable Team counterparts;
  private @Nullable Team byIsland;

  Toolkit(Layout layout, Exchange exchange, long patienceNanos) {
    this.layout = layout;
    this.exchange = exchange;
    table = new AlgorithmTable(layout);
    reducer = new Reducer(exchange, patienceNanos);
    all = Team.ofAll(layout.size(), layout.rank());
    hasEqualIslands = layout.hasEqualIslands();
    direct = new Direct(exchange, reducer);
    bruck = new Bruck(exchange, reducer, working);
    butterfly = new Butterfly(exchange, reducer, working);
    tree = new Tree(exchange, reducer, working);
    ring = new Ring(exchange, reducer, working);
    chain = new Chain(exchange, reducer, working);
    scatterGather = new ScatterGather(exchange, reducer, working);
    relay = new Relay(exchange, working);
  }

  /**
   * Sends the signature to the next rank and checks the previous rank's. Ranks that disagree may
   * pick different peers and wait for ever, so every algorithm that does not begin this way by
   * itself is preceded by this.
   */
  void greetNeighbours() {
    exchange.signal(all.rank(all.me() + 1), all.rank(all.me() - 1));
  }

  Windows windows() {
    if (windows == null) {
      windows = new Windows(exchange, reducer, direct, all, working);
    }
    return windows;
  }

  Stages stages() {
    if (stages == null) {
      stages = new Stages(exchange, reducer, direct, all);
    }
    return stages;
  }

  WideReductions wide() {
    if (wide == null) {
      wide = new WideReductions(this);
    }
    return wide;
  }

  void cutOffPeers() {
    if (windows != null) {
      windows.cutOff();
    }
  }

  Team island() {
    if (island == null) {
      island = layout.island();
    }
    return island;
  }

  Team counterparts() {
    if (counterparts == null) {
      counterparts = layout.counterparts();
    }
    return counterparts;
  }

  Team byIsland() {
    if (byIsland == null) {
      byIsland = layout.byIsland();
    }
    return byIsland;
  }

  @Override
  public void close() {
    if (stages != null) {
      stages.close();
    }
    if (wide != null) {
      wide.close();
    }
    reducer.close();
    working.close();
    packing.close();
  }
}
