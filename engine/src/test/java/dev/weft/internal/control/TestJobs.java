package dev.weft.internal.control;

import dev.weft.Config;
import dev.weft.SideChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;

/** The ranks of one job, joined inside this JVM over loopback. */
public final class TestJobs implements AutoCloseable {
  /** Only a hang takes this long. */
  public static final long PATIENCE_SECONDS = 180;

  /** What one rank does. */
  public interface Body<T> {
    T run(ControlPlane control) throws Exception;
  }

  private final List<ControlPlane> jobs;

  private TestJobs(List<ControlPlane> jobs) {
    this.jobs = jobs;
  }

  public static TestJobs join(int size) {
    return join(size, Map.of());
  }

  public static TestJobs join(int size, Map<String, String> variables) {
    return join(size, rank -> variables);
  }

  public static TestJobs join(int size, IntFunction<Map<String, String>> variablesOfRank) {
    List<Config> configs = configs(size, variablesOfRank);
    return new TestJobs(inParallel(size, rank -> () -> ControlPlane.join(configs.get(rank))));
  }

  /** Settings with which ranks find each other in this JVM, once. */
  public static List<Config> configs(int size, IntFunction<Map<String, String>> variablesOfRank) {
    byte[][] messages = new byte[size][];
    CountDownLatch given = new CountDownLatch(size);
    List<Config> configs = new ArrayList<>();
    for (int i = 0; i < size; i++) {
      int rank = i;
      SideChannel channel =
          mine -> {
            messages[rank] = mine;
            given.countDown();
            if (!given.await(PATIENCE_SECONDS, TimeUnit.SECONDS)) {
              throw new TimeoutException("a rank never reached the side channel");
            }
            return List.of(messages);
          };
      Config.Builder builder = Config.builder().environment(Map.of("WEFT_ADDRESS", "127.0.0.1"));
      variablesOfRank.apply(rank).forEach(builder::set);
      configs.add(builder.rank(rank).worldSize(size).sideChannel(channel).build());
    }
    return configs;
  }

  public ControlPlane get(int rank) {
    return jobs.get(rank);
  }

  public List<ControlPlane> all() {
    return jobs;
  }

  /** Runs the body on every rank at once, and returns the results in rank order. */
  public <T> List<T> onEach(Body<T> body) {
    return inParallel(jobs.size(), rank -> () -> body.run(jobs.get(rank)));
  }

  @Override
  public void close() {
    onEach(
        control -> {
          control.close();
          return true;
        });
  }

  public static <T> List<T> inParallel(int count, IntFunction<Callable<T>> tasks) {
    List<Future<T>> futures = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      futures.add(start(tasks.apply(i)));
    }
    List<T> results = new ArrayList<>();
    for (Future<T> future : futures) {
      results.add(result(future));
    }
    return results;
  }

  public static <T> Future<T> start(Callable<T> task) {
    FutureTask<T> future = new FutureTask<>(task);
    Thread.ofPlatform().daemon().name("test-rank").start(future);
    return future;
  }

  /** The task's value; what it threw unchecked is thrown here. */
  public static <T> T result(Future<T> future) {
    try {
      return future.get(PATIENCE_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      if (e.getCause() instanceof RuntimeException unchecked) {
        throw unchecked;
      }
      throw new AssertionError(e.getCause());
    } catch (InterruptedException | TimeoutException e) {
      throw new AssertionError("a rank hangs", e);
    }
  }

  public static void await(String what, BooleanSupplier condition) {
    long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("waited in vain until " + what);
      }
      LockSupport.parkNanos(2_000_000);
    }
  }
}
