package dev.weft.testing;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.Weft;
import dev.weft.WeftException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjIntConsumer;

/**
 * A job whose ranks are threads of this JVM. They use the real transports, on loopback, and ignore
 * the process's environment. Instances are immutable, and each run is a new job.
 *
 * {@snippet :
 * List<Long> sums = LocalRanks.of(4).call(world -> world.allReduce(1L, ReduceOp.SUM));
 * }
 */
public final class LocalRanks {
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(2);

  /** What one rank does. */
  @FunctionalInterface
  public interface Body {
    /**
     * Runs one rank.
     *
     * @param world the rank's group, which is closed afterwards
     * @throws Exception to fail the run
     */
    void run(Group world) throws Exception;
  }

  /**
   * What one rank computes.
   *
   * @param <T> the type of the result
   */
  @FunctionalInterface
  public interface Task<T> {
    /**
     * Runs one rank.
     *
     * @param world the rank's group, which is closed afterwards
     * @return the rank's result
     * @throws Exception to fail the run
     */
    T call(Group world) throws Exception;
  }

  private final int size;
  private final ObjIntConsumer<Config.Builder> settings;
  private final Function<Config, Group> joiner;

  private LocalRanks(
      int size, ObjIntConsumer<Config.Builder> settings, Function<Config, Group> joiner) {
    this.size = size;
    this.settings = settings;
    this.joiner = joiner;
  }

  /**
   * Describes a job with default settings, except for a timeout of two minutes.
   *
   * @param size the number of ranks, at least 1
   * @return the job
   */
  public static LocalRanks of(int size) {
    if (size < 1) {
      throw new IllegalArgumentException("a job needs at least 1 rank, not " + size);
    }
    return new LocalRanks(size, (config, rank) -> {}, Weft::init);
  }

  /**
   * Changes every rank's settings.
   *
   * @param change applied after the earlier changes
   * @return the changed job
   */
  public LocalRanks with(Consumer<Config.Builder> change) {
    return withEach((config, rank) -> change.accept(config));
  }

  /**
   * Changes each rank's settings in its own way.
   *
   * @param change given the settings and the rank, and applied after the earlier changes
   * @return the changed job
   */
  public LocalRanks withEach(ObjIntConsumer<Config.Builder> change) {
    return new LocalRanks(
        size,
        (config, rank) -> {
          settings.accept(config, rank);
          change.accept(config, rank);
        },
        joiner);
  }

  LocalRanks joinedBy(Function<Config, Group> joiner) {
    return new LocalRanks(size, settings, joiner);
  }

  /**
   * Runs the job as {@link #call} does, with no results.
   *
   * @param body what every rank does
   */
  public void run(Body body) {
    call(
        world -> {
          body.run(world);
          return world.rank();
        });
  }

  /**
   * Runs the job and waits for all its ranks. A rank that throws aborts the job. The first error
   * that is not a {@link WeftException}, or else the first one, is thrown here with the others
   * suppressed; a checked one is wrapped in an {@link IllegalStateException}.
   *
   * @param <T> the type of the results
   * @param task what every rank does
   * @return the results, in rank order
   */
  public <T> List<T> call(Task<T> task) {
    List<T> results = new ArrayList<>(Collections.nCopies(size, null));
    Queue<Throwable> errors = new ConcurrentLinkedQueue<>();
    InProcessAllGather allGather = new InProcessAllGather(size);
    List<Config> configs = new ArrayList<>();
    for (int rank = 0; rank < size; rank++) {
      configs.add(config(rank, allGather));
    }
    List<Thread> threads = new ArrayList<>();
    for (Config config : configs) {
      int rank = threads.size();
      Runnable oneRank =
          () -> {
            try (Group world = joiner.apply(config)) {
              runOrAbort(task, world, results, errors);
            } catch (RuntimeException | Error e) {
              errors.add(e);
              allGather.cancel(rank);
            }
          };
      threads.add(Thread.ofPlatform().daemon().name("weft-local-rank" + rank).start(oneRank));
    }
    joinAll(threads);
    throwRootCause(List.copyOf(errors));
    return results;
  }

  private Config config(int rank, InProcessAllGather allGather) {
    Config.Builder config =
        Config.builder()
            .environment(Map.of())
            .rank(rank)
            .worldSize(size)
            .timeout(DEFAULT_TIMEOUT)
            .set("WEFT_ADDRESS", "127.0.0.1")
            .sideChannel(mine -> allGather.allGather(rank, mine));
    settings.accept(config, rank);
    return config.build();
  }

  private static <T> void runOrAbort(
      Task<T> task, Group world, List<T> results, Queue<Throwable> errors) {
    try {
      results.set(world.rank(), task.call(world));
    } catch (Exception | Error e) {
      errors.add(e);
      world.abort();
    }
  }

  /** An interrupt is passed on to the ranks, which ends their calls. */
  private static void joinAll(List<Thread> threads) {
    try {
      for (Thread thread : threads) {
        thread.join();
      }
    } catch (InterruptedException e) {
      threads.forEach(Thread::interrupt);
      Thread.currentThread().interrupt();
      throw new IllegalStateException("interrupted while the ranks were running", e);
    }
  }

  private static void throwRootCause(List<Throwable> errors) {
    if (errors.isEmpty()) {
      return;
    }
    Throwable first =
        errors.stream()
            .filter(e -> !(e instanceof WeftException))
            .findFirst()
            .orElse(errors.getFirst());
    errors.stream().filter(e -> e != first).forEach(first::addSuppressed);
    switch (first) {
      case RuntimeException e -> throw e;
      case Error e -> throw e;
      default -> throw new IllegalStateException("a rank threw " + first, first);
    }
  }
}
