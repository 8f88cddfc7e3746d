package dev.weft.internal.failure;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.internal.control.ReservedPort;
import java.lang.foreign.Arena;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.stream.IntStream;

/** An elastic job of threads, which a test takes through its changes one at a time. */
final class GrowingJob implements AutoCloseable {
  private static final long LONGEST_WAIT_SECONDS = 100;

  /** Each member's latest group, in the order of their ranks. */
  final List<Group> members = new ArrayList<>();

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final ReservedPort port = new ReservedPort();
  private final Map<String, String> variables = new HashMap<>();
  private final Function<Config, Group> joiner;
  private long seed;

  GrowingJob(Path folder, Map<String, String> settings, Function<Config, Group> joiner) {
    this.joiner = joiner;
    variables.put("WEFT_COORDINATOR", port.coordinator());
    variables.put("WEFT_TOKEN", "s3cret");
    variables.put("WEFT_TRACE_DIR", folder.resolve("traces").toString());
    variables.put("WEFT_MEMBERS_FILE", folder.resolve("members").toString());
    variables.putAll(settings);
  }

  /** The settings of a rank, which are the same when it is restarted. */
  Config.Builder config(int rank) {
    return Config.builder().environment(variables).rank(rank);
  }

  /** The settings of a process that no launcher has given a rank. */
  Config.Builder extra() {
    Map<String, String> rankless = new HashMap<>(variables);
    rankless.remove("WEFT_WORLD_SIZE");
    return Config.builder().environment(rankless);
  }

  GrowingJob start(int size) {
    variables.put("WEFT_WORLD_SIZE", Integer.toString(size));
    IntStream.range(0, size)
        .mapToObj(rank -> join(config(rank)))
        .toList()
        .forEach(each -> members.add(await(each)));
    return this;
  }

  String coordinator() {
    return port.coordinator();
  }

  Future<Group> join(Config.Builder config) {
    return threads.submit(() -> joiner.apply(config.build()));
  }

  /** Runs on every member at once. */
  <T> List<T> onAll(Function<Group, T> action) {
    return members.stream()
        .map(group -> threads.submit(() -> action.apply(group)))
        .toList()
        .stream()
        .map(GrowingJob::await)
        .toList();
  }

  /** Makes some calls of every kind, and checks their results. */
  void work(int calls) {
    long shared = seed++;
    onAll(
        group -> {
          try (Arena arena = group.newArena()) {
            Workload workload = new Workload(group, shared, arena);
            for (int call = 0; call < calls; call++) {
              workload.step();
            }
            group.barrier();
          }
          return group;
        });
  }

  /** A member leaves in good order, and the others shrink. */
  void leave(int rank) {
    members.remove(rank).close();
    replaceGroups(Group::shrink);
  }

  void replaceGroups(Function<Group, Group> successor) {
    List<Group> next =
        onAll(
            group -> {
              try (group) {
                return successor.apply(group);
              }
            });
    members.clear();
    members.addAll(next);
  }

  void awaitNewcomers(int count) {
    await(
        threads.submit(
            () -> {
              while (members.stream().mapToInt(Group::newcomers).sum() < count) {
                Thread.sleep(2);
              }
              return count;
            }));
  }

  void admit(List<Future<Group>> newcomers) {
    awaitNewcomers(newcomers.size());
    int size = members.size() + newcomers.size();
    replaceGroups(group -> group.grow(size));
    assertThat(members).allMatch(group -> group.size() == size);
    newcomers.forEach(each -> members.add(await(each)));
    members.sort(Comparator.comparingInt(Group::rank));
  }

  static <T> T await(Future<T> future) {
    try {
      return future.get(LONGEST_WAIT_SECONDS, TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    } catch (InterruptedException | TimeoutException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public void close() {
    try {
      onAll(
          group -> {
            group.close();
            return group;
          });
    } finally {
      threads.shutdownNow();
      port.close();
    }
  }
}
