package dev.weft.internal.algorithm;

import dev.weft.internal.algorithm.GroupTopology.Cabling;
import dev.weft.internal.algorithm.SimulatedLink.Tally;
import dev.weft.internal.algorithm.SimulatedLink.Wire;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.kernel.TestKernels;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Waiter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/** Runs the algorithms over simulated links, with a virtual thread for each rank. */
final class Simulation {
  private final int[] hosts;
  private final boolean ring;
  private final boolean reproducible;
  private int distantHost = -1;

  Simulation(int size, IntUnaryOperator host, boolean ring, boolean reproducible) {
    this.hosts = IntStream.range(0, size).map(host).toArray();
    this.ring = ring;
    this.reproducible = reproducible;
  }

  static Simulation network(int size) {
    return new Simulation(size, rank -> rank, false, false);
  }

  /** Takes a letter for the host of each rank. New letters must first occur in order, from a. */
  static Simulation of(String layout, boolean reproducible) {
    return new Simulation(layout.length(), rank -> layout.charAt(rank) - 'a', false, reproducible);
  }

  /** Makes the links between one host and the others long. */
  Simulation withDistantHost(int host) {
    distantHost = host;
    return this;
  }

  int size() {
    return hosts.length;
  }

  /** Gives each rank its number and a way to run calls. The first error ends all ranks. */
  List<Tally> run(BiConsumer<Integer, Consumer<CallArguments>> program)
      throws InterruptedException {
    Map<List<Integer>, Wire> wires = new ConcurrentHashMap<>();
    AtomicReference<Throwable> failure = new AtomicReference<>();
    List<Tally> tallies = IntStream.range(0, size()).mapToObj(rank -> new Tally()).toList();
    List<Thread> threads = new ArrayList<>();
    for (int r = 0; r < size(); r++) {
      int rank = r;
      Waiter waiter = new Waiter(() -> failure.get() != null, Duration.ofMinutes(2));
      waiter.shareCore(true);
      GroupTopology topology =
          new GroupTopology(rank, hosts, ring ? Cabling.RING : Cabling.SWITCH, reproducible);
      Runnable body =
          () -> {
            long[] sequence = {0};
            try (CollectiveExecutor collectives =
                new CollectiveExecutor(
                    topology,
                    peer -> link(wires, rank, peer, tallies.get(rank)),
                    waiter,
                    TestKernels.newReducer(),
                    new QueueCounters())) {
              try {
                program.accept(rank, call -> collectives.run(call, ++sequence[0]));
              } catch (RuntimeException | Error e) {
                // Before the close, which can fail a peer that is reading this rank's scratch.
                failure.compareAndSet(null, e);
              }
            } catch (RuntimeException | Error e) {
              failure.compareAndSet(null, e);
            }
          };
      threads.add(Thread.startVirtualThread(body));
    }
    for (Thread thread : threads) {
      thread.join();
    }
    if (failure.get() instanceof Error e) {
      throw e;
    } else if (failure.get() instanceof RuntimeException e) {
      throw e;
    }
    return tallies;
  }

  private Link link(Map<List<Integer>, Wire> wires, int rank, int peer, Tally tally) {
    int distance = Math.floorMod(peer - rank, size());
    boolean needsCable = ring && hosts[rank] != hosts[peer];
    if (distance == 0 || (needsCable && distance != 1 && distance != size() - 1)) {
      throw new AssertionError("rank " + rank + " has no link to " + peer);
    }
    return new SimulatedLink(
        wires.computeIfAbsent(List.of(rank, peer), key -> new Wire()),
        wires.computeIfAbsent(List.of(peer, rank), key -> new Wire()),
        tally,
        hosts[rank] != hosts[peer],
        (hosts[rank] == distantHost) != (hosts[peer] == distantHost));
  }

  @Override
  public String toString() {
    return "%d ranks on %d hosts%s%s"
        .formatted(
            size(),
            IntStream.of(hosts).distinct().count(),
            ring ? ", ring" : "",
            reproducible ? ", reproducible" : "");
  }
}
