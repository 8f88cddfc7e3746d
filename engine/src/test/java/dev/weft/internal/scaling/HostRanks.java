package dev.weft.internal.scaling;

import dev.weft.internal.algorithm.CollectiveExecutor;
import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.kernel.Reducer;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.Waiter;
import dev.weft.internal.transport.shm.ShmTransport;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The real algorithms, links and arenas of one host, without the groups above them. */
final class HostRanks implements AutoCloseable {
  /** One rank. Its waits end once it is told to give up. */
  static final class Rank {
    final int number;
    final Arena arena = SharedArena.open();
    final CollectiveExecutor executor;
    volatile boolean givesUp;
    private final List<Link> links = new ArrayList<>();

    Rank(StubPeers peers, Reducer reducer) {
      number = peers.rank();
      int size = peers.size();
      Transport transport = ShmTransport.prepare(peers).agree();
      IntStream.range(0, size).filter(peer -> peer != number).forEach(transport::addPeer);
      Waiter waiter = new Waiter(() -> givesUp, Duration.ofMinutes(2));
      waiter.shareCore(true);
      executor =
          new CollectiveExecutor(
              new GroupTopology(number, new int[size], GroupTopology.Cabling.MESH, false),
              peer -> {
                links.add(transport.open(new Lane(0, size), peer));
                return links.getLast();
              },
              waiter,
              reducer,
              new QueueCounters());
    }
  }

  final List<Rank> ranks;

  HostRanks(int size, IntFunction<Reducer> reducers) {
    List<StubPeers> job = StubPeers.job(size, rank -> Map.of());
    ranks =
        start(job, peers -> new Rank(peers, reducers.apply(peers.rank()))).stream()
            .map(CompletableFuture::join)
            .toList();
  }

  /** Runs a task on every rank. One that fails severs its links, which fails its peers in turn. */
  <T> List<CompletableFuture<T>> start(Function<Rank, T> task) {
    return start(
        ranks,
        rank -> {
          try {
            return task.apply(rank);
          } catch (RuntimeException | Error e) {
            rank.links.forEach(Link::sever);
            throw e;
          }
        });
  }

  /** Waits for all tasks, also if one fails. */
  static <T> List<T> results(List<CompletableFuture<T>> tasks) {
    CompletableFuture.allOf(tasks.toArray(CompletableFuture[]::new)).join();
    return tasks.stream().map(CompletableFuture::join).toList();
  }

  private static <R, T> List<CompletableFuture<T>> start(List<R> all, Function<R, T> task) {
    return all.stream()
        .map(
            one -> CompletableFuture.supplyAsync(() -> task.apply(one), Thread::startVirtualThread))
        .toList();
  }

  @Override
  public void close() {
    for (Rank rank : ranks) {
      rank.links.forEach(Link::close);
      rank.executor.close();
      rank.arena.close();
    }
  }
}
