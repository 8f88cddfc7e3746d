package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Config;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.transport.Waiter;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.function.IntFunction;

/**
 * A job in this JVM whose ranks a test drives step by step. Every limit is far beyond the test's
 * patience unless the test lowers it, so a call that ends at all has ended promptly.
 */
final class Ranks implements AutoCloseable {
  private final List<Group> worlds;
  private final Queue<Group> made = new ConcurrentLinkedQueue<>();

  Ranks(int size, Path traces, String transport) {
    this(size, traces, rank -> Map.of("WEFT_TRANSPORT", transport), Weft::init);
  }

  Ranks(
      int size,
      Path traces,
      IntFunction<Map<String, String>> settings,
      Function<Config, Group> joiner) {
    List<Config> configs =
        TestJobs.configs(
            size,
            rank -> {
              Map<String, String> all = new HashMap<>(patientSettings(traces));
              all.putAll(settings.apply(rank));
              return all;
            });
    worlds = inParallel(size, rank -> () -> joiner.apply(configs.get(rank)));
    made.addAll(worlds);
  }

  static Map<String, String> patientSettings(Path traces) {
    return Map.of(
        "WEFT_TOKEN",
        "puppets",
        "WEFT_TIMEOUT",
        "1h",
        "WEFT_JOIN_TIMEOUT",
        "1h",
        "WEFT_LIVENESS",
        "1h",
        "WEFT_TRACE_DIR",
        traces.toString());
  }

  Group get(int rank) {
    return worlds.get(rank);
  }

  /** Splits the world on every rank, and gives each rank's group. */
  List<Group> split(int... colors) {
    return inParallel(
        colors.length, rank -> () -> own(Objects.requireNonNull(get(rank).split(colors[rank], 0))));
  }

  /** Shrinks the groups together, and checks that the new group works. */
  List<Group> shrink(List<Group> groups) {
    return inParallel(
        groups.size(),
        index ->
            () -> {
              Group next = own(groups.get(index).shrink());
              assertThat(next.allReduce(1L, ReduceOp.SUM)).isEqualTo(next.size());
              return next;
            });
  }

  List<Group> only(int... ranks) {
    return Arrays.stream(ranks).mapToObj(this::get).toList();
  }

  Group own(Group group) {
    made.add(group);
    return group;
  }

  /** Starts a call that must fail, and returns once it waits for a peer, or has failed. */
  static Future<WeftException> blocked(Runnable call) {
    FutureTask<WeftException> failure = new FutureTask<>(() -> failureOf(call));
    awaitBlocked(Thread.ofPlatform().daemon().start(failure));
    return failure;
  }

  static void awaitBlocked(Thread thread) {
    await(
        "the call waits",
        () ->
            !thread.isAlive()
                || Arrays.stream(thread.getStackTrace())
                    .anyMatch(
                        frame ->
                            frame.getClassName().equals(Waiter.class.getName())
                                && frame.getMethodName().equals("backOff")));
  }

  /** Runs a call that must fail, on a thread of its own in case it hangs. */
  static WeftException fails(Runnable call) {
    return TestJobs.result(TestJobs.start(() -> failureOf(call)));
  }

  static WeftException failureOf(Runnable call) {
    try {
      call.run();
    } catch (WeftException e) {
      return e;
    }
    throw new AssertionError("the call succeeded");
  }

  static void assertBlames(
      WeftException failure, Class<? extends WeftException> type, Integer... culprits) {
    assertThat(failure).isInstanceOf(type);
    assertThat(failure.culprits()).as(failure.getMessage()).containsExactly(culprits);
  }

  @Override
  public void close() {
    List<Group> groups = List.copyOf(made);
    inParallel(
        groups.size(),
        index ->
            () -> {
              groups.get(index).close();
              return true;
            });
  }
}
