package dev.weft.train;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.IntStream;

/** An elastic job whose ranks are threads, which a test may start at any time. */
final class ElasticThreads implements AutoCloseable {
  interface Program<T> {
    /** The slot is the rank that the launcher gave, which a replacement has too. */
    T run(Elastic job, int slot) throws Exception;
  }

  final Map<String, String> variables = new HashMap<>();
  Function<Config, Group> joiner = Weft::join;

  private final int size;
  private final ExecutorService threads = Executors.newCachedThreadPool();

  /** Keeps the coordinator's port from other programs. A listener may share it. */
  private final SocketChannel reservation;

  ElasticThreads(Path folder, int size) {
    this.size = size;
    try {
      reservation = SocketChannel.open().setOption(StandardSocketOptions.SO_REUSEADDR, true);
      reservation.bind(new InetSocketAddress(InetAddress.ofLiteral("127.0.0.1"), 0));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    int port = reservation.socket().getLocalPort();
    variables.put("WEFT_COORDINATOR", "127.0.0.1:" + port);
    variables.put("WEFT_WORLD_SIZE", Integer.toString(size));
    variables.put("WEFT_TOKEN", "s3cret");
    variables.put("WEFT_TRACE_DIR", folder.resolve("traces").toString());
    variables.put("WEFT_MEMBERS_FILE", folder.resolve("members" + port).toString());
  }

  /** A slot beyond the job's first size has no rank. */
  Config.Builder config(int slot) {
    Map<String, String> all = new HashMap<>(variables);
    all.put("WEFT_RANK", Integer.toString(slot));
    if (slot >= size) {
      all.keySet().removeAll(List.of("WEFT_RANK", "WEFT_WORLD_SIZE"));
    }
    return Config.builder().environment(all);
  }

  <T> Future<T> start(int slot, Program<T> program) {
    Config config = config(slot).build();
    return threads.submit(
        () -> {
          try (Elastic job = Elastic.joinWith(() -> joiner.apply(config))) {
            return program.run(job, slot);
          }
        });
  }

  <T> List<Future<T>> startAll(Program<T> program) {
    return IntStream.range(0, size).mapToObj(slot -> start(slot, program)).toList();
  }

  <T> List<T> runAll(Program<T> program) {
    return startAll(program).stream().map(ElasticThreads::result).toList();
  }

  static <T> T result(Future<T> rank) {
    try {
      return rank.get(100, TimeUnit.SECONDS);
    } catch (ExecutionException | InterruptedException | TimeoutException e) {
      throw new AssertionError("a rank has not succeeded", e);
    }
  }

  static Throwable failure(Future<?> rank) {
    try {
      throw new AssertionError("a rank has succeeded, with " + rank.get(100, TimeUnit.SECONDS));
    } catch (ExecutionException e) {
      return e.getCause();
    } catch (InterruptedException | TimeoutException e) {
      throw new AssertionError("a rank has not ended", e);
    }
  }

  /** Ends a rank with no warning to its peers. */
  static void crash(Elastic job) {
    job.close();
    throw new IllegalStateException("crashed");
  }

  /**
   * Waits for the other ranks without a call of the group. A short timeout that follows then finds
   * no rank still in an earlier call, where it would be taken for part of a deadlock.
   */
  static void meet(CountDownLatch ranks) throws InterruptedException {
    ranks.countDown();
    ranks.await();
  }

  /** Holds a step up until a newcomer waits at some member. All members call it. */
  static void awaitNewcomers(Group group, int count) throws InterruptedException {
    while (group.allReduce(group.newcomers(), ReduceOp.SUM) < count) {
      Thread.sleep(2);
    }
  }

  @Override
  public void close() throws IOException {
    threads.shutdownNow();
    threads.close();
    reservation.close();
  }
}
