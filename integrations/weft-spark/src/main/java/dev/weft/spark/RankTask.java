package dev.weft.spark;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.io.Serializable;
import java.net.InetAddress;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import org.apache.spark.BarrierTaskContext;
import org.apache.spark.SparkEnv;
import org.jspecify.annotations.Nullable;
import scala.Function1;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.jdk.javaapi.CollectionConverters;

/** One rank, as a task of a barrier stage. It gives one row: its rank and its result. */
record RankTask<T, R extends @Nullable Object>(
    RankFunction<T, R> function, Map<String, String> settings)
    implements Function1<Iterator<T>, Iterator<Tuple2<Integer, R>>>, Serializable {
  private static final long CULPRIT_FIRST_MILLIS = 5000;

  @Override
  public Iterator<Tuple2<Integer, R>> apply(Iterator<T> rows) {
    BarrierTaskContext task = BarrierTaskContext.get();
    int rank = task.partitionId();
    try (CancellationWatcher watcher = CancellationWatcher.start(task)) {
      try {
        return Iterator.single(new Tuple2<>(rank, joinAndRun(task, watcher, rows)));
      } catch (Exception e) {
        // Spark reports the first failure that it hears of, and then kills the other tasks.
        if (blamesAnother(e, rank)) {
          watcher.awaitKill(CULPRIT_FIRST_MILLIS);
        }
        throw e;
      }
    } catch (RuntimeException e) {
      throw e;
    } catch (Exception e) {
      throw new IllegalStateException("rank " + rank + " threw " + e, e);
    }
  }

  private R joinAndRun(BarrierTaskContext task, CancellationWatcher watcher, Iterator<T> rows)
      throws Exception {
    watcher.onKill(Thread.currentThread()::interrupt);
    try (Group world = Weft.init(config(task))) {
      watcher.onKill(world::abort);
      try {
        return function.call(world, CollectionConverters.asJava(rows));
      } catch (Throwable e) {
        world.abort();
        throw e;
      }
    }
  }

  private Config config(BarrierTaskContext task) {
    Config.Builder config = Config.builder();
    settings.forEach(config::set);
    Map<String, String> given = config.build().variables();
    if (given.getOrDefault("WEFT_ADDRESS", "").isBlank()
        && given.getOrDefault("WEFT_INTERFACE", "").isBlank()) {
      config.set("WEFT_ADDRESS", executorAddress());
    }
    return config
        .rank(task.partitionId())
        .worldSize(task.getTaskInfos().length)
        .sideChannel(mine -> allGather(task, mine))
        .build();
  }

  /** Other executors fetch blocks from this address, so they can reach it. */
  private static String executorAddress() {
    String host = SparkEnv.get().blockManager().blockManagerId().host();
    // Weft would pass over a name that leads to loopback, and listen on every interface.
    return host.equals("localhost") ? InetAddress.getLoopbackAddress().getHostAddress() : host;
  }

  private static List<byte[]> allGather(BarrierTaskContext task, byte[] mine) {
    return Arrays.stream(task.allGather(Base64.getEncoder().encodeToString(mine)))
        .map(Base64.getDecoder()::decode)
        .toList();
  }

  private static boolean blamesAnother(Throwable error, int rank) {
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof WeftException failure) {
        return !failure.culprits().isEmpty() && !failure.culprits().contains(rank);
      }
    }
    return false;
  }
}
