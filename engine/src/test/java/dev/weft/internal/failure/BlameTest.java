package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.failure.Ranks.assertBlames;
import static dev.weft.internal.failure.Ranks.blocked;
import static dev.weft.internal.failure.Ranks.fails;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.ReduceOp;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.Work;
import dev.weft.internal.control.TestJobs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Cases in which a rank looks guilty and is not, and what an error says about the input. */
class BlameTest {
  @TempDir Path traces;

  private static MemorySegment bytes(int count) {
    return Arena.ofAuto().allocate(count, 8);
  }

  private static void step(List<Group> pair, int calls) {
    for (int call = 0; call < calls; call++) {
      assertThat(inParallel(2, rank -> () -> pair.get(rank).allReduce(1L, ReduceOp.SUM)))
          .containsOnly(2L);
    }
  }

  /** Rank 2 leaves the world, ranks 0 and 1 go on as a pair, and rank 0 finds out much later. */
  private static List<Group> pairAfterLoss(Ranks ranks) {
    List<Group> pair = ranks.split(0, 0, 1);
    Work pending = ranks.get(0).recvAsync(bytes(8), 2);
    ranks.get(2).close();
    TestJobs.await("the world has failed", pending::isDone);
    step(pair, 10);
    assertBlames(fails(pending::await), PeerLostException.class, 2);
    return pair;
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 2})
  void aRankThatLeavesOnLearningOfAnOldFailurePassesTheBlameOn(int cleanUpCalls) {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = pairAfterLoss(ranks);
      step(pair, cleanUpCalls);
      pair.get(0).close();
      assertBlames(fails(pair.get(1)::barrier), PeerLostException.class, 2);
    }
  }

  @Test
  void soDoesOneThatAbortsOrLeavesWorkUnfinished() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = pairAfterLoss(ranks);
      pair.get(0).abort();
      assertBlames(fails(pair.get(1)::barrier), GroupAbortedException.class, 2);
    }
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = pairAfterLoss(ranks);
      var unused = pair.get(0).recvAsync(bytes(8), 1);
      pair.get(0).close();
      assertBlames(fails(pair.get(1)::barrier), PeerLostException.class, 2);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRankThatHasGotPastAFailureAnswersForItself(boolean shrinks) {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = pairAfterLoss(ranks);
      if (shrinks) {
        ranks.shrink(ranks.only(0, 1));
      } else {
        step(pair, 10);
      }
      pair.get(0).close();
      assertBlames(fails(pair.get(1)::barrier), PeerLostException.class, 0);
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, true", "shm, false", "tcp, false"})
  void theRankThatClosesAnArenaUnderItsCallIsNamedAlone(String transport, boolean sends) {
    try (Ranks ranks = new Ranks(2, traces, transport)) {
      Arena arena = ranks.get(1).newArena();
      MemorySegment buffer = arena.allocate(1 << 20);
      Future<WeftException> own =
          blocked(sends ? () -> ranks.get(1).send(buffer, 0) : () -> ranks.get(1).recv(buffer, 0));
      arena.close();
      assertBlames(result(own), GroupAbortedException.class, 1);
      WeftException peer = fails(ranks.get(0)::barrier);
      assertBlames(peer, GroupAbortedException.class, 1);
      assertThat(peer).hasMessageContaining("arena");
    }
  }

  /** Rank 1's receive from the idle rank 2 has nothing to do with its being late in the pair. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallThatDoesNotHoldUpTheLateThreadIsNoExcuse(boolean asynchronous) throws Exception {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = ranks.split(0, 0, 1);
      CountDownLatch asleep = new CountDownLatch(1);
      Thread late =
          Thread.ofPlatform()
              .daemon()
              .start(
                  () -> {
                    pair.get(1).barrier();
                    if (asynchronous) {
                      var unused = ranks.get(1).recvAsync(bytes(8), 2);
                    } else {
                      var unused = blocked(() -> ranks.get(1).recv(bytes(8), 2));
                    }
                    asleep.countDown();
                    sleepUntilInterrupted();
                  });
      pair.get(0).barrier();
      asleep.await();
      WeftException failure = timeOutOnceRankOneWaits(ranks, pair);
      late.interrupt();
      assertBlames(failure, WeftTimeoutException.class, 1);
    }
  }

  @Test
  void aCallThatTheLateThreadAwaitsIsFollowed() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> pair = ranks.split(0, 0, 1);
      CountDownLatch called = new CountDownLatch(1);
      var unused =
          TestJobs.start(
              () -> {
                pair.get(1).barrier();
                Work work = ranks.get(1).recvAsync(bytes(8), 2);
                while (!work.isDone()) {
                  called.countDown();
                  Thread.sleep(10);
                }
                return true;
              });
      pair.get(0).barrier();
      TestJobs.await("rank 1 polls its call", () -> called.getCount() == 0);
      assertBlames(timeOutOnceRankOneWaits(ranks, pair), WeftTimeoutException.class, 2);
    }
  }

  private static WeftException timeOutOnceRankOneWaits(Ranks ranks, List<Group> pair) {
    TestJobs.await(
        "rank 1 waits in its receive",
        () -> ranks.get(1).metrics().operations().get("recv").waiting().isPositive());
    return fails(pair.get(0).withTimeout(Duration.ofMillis(100))::barrier);
  }

  private static void sleepUntilInterrupted() {
    try {
      Thread.sleep(Duration.ofHours(1));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  static Stream<Arguments> reductions() {
    MemorySegment data = bytes(1 << 16);
    MemorySegment half = data.asSlice(0, 1 << 15);
    return Stream.of(
        call("tiny", true, g -> g.allReduce(new float[2], ReduceOp.SUM)),
        call("large", true, g -> g.allReduce(data, DType.F32, ReduceOp.SUM)),
        call("bucket", true, g -> g.allReduce(List.of(data), DType.F32, ReduceOp.SUM)),
        call("reduce", true, g -> g.reduce(data, data, DType.F32, ReduceOp.SUM, 0)),
        call("scatter", true, g -> g.reduceScatter(data, half, DType.F32, ReduceOp.SUM)),
        call("number", false, g -> g.allReduce(1L, ReduceOp.SUM)),
        call("apart", false, g -> g.allReduce(data, bytes(1 << 16), DType.F32, ReduceOp.SUM)));
  }

  private static Arguments call(String name, boolean inPlace, Consumer<Group> call) {
    return Arguments.of(name, inPlace, call);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("reductions")
  void onlyAnInPlaceCallThatBeganSaysThatItsInputIsGone(
      String name, boolean inPlace, Consumer<Group> call) {
    try (Ranks ranks = new Ranks(2, traces, "auto")) {
      Future<WeftException> running = blocked(() -> call.accept(ranks.get(0)));
      ranks.get(1).abort();
      assertThat(result(running).getMessage().contains("input is gone")).isEqualTo(inPlace);
      String refused = fails(() -> call.accept(ranks.get(0))).getMessage();
      assertThat(refused).doesNotContain("input is gone");
      assertThat(refused.contains("input is intact")).isEqualTo(inPlace);
    }
  }
}
