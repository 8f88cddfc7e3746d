package dev.weft.internal.failure;

import static dev.weft.internal.control.TestJobs.await;
import static dev.weft.internal.control.TestJobs.inParallel;
import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.failure.Ranks.assertBlames;
import static dev.weft.internal.failure.Ranks.blocked;
import static dev.weft.internal.failure.Ranks.fails;
import static dev.weft.internal.failure.Ranks.failureOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.CallMismatchException;
import dev.weft.DType;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.PeerLostException;
import dev.weft.ReduceOp;
import dev.weft.Weft;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.internal.control.TestJobs;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class FailureTest {
  @TempDir Path traces;

  private static MemorySegment bytes(int count) {
    return Arena.ofAuto().allocate(count, 8);
  }

  /** Only one rank can time out, and it calls last, so no stall can make the others look late. */
  private Ranks withOneImpatient(int size, int impatient) {
    return withOneImpatient(size, impatient, "50ms");
  }

  private Ranks withOneImpatient(int size, int impatient, String timeout) {
    return new Ranks(
        size,
        traces,
        rank -> rank == impatient ? Map.of("WEFT_TIMEOUT", timeout) : Map.of(),
        Weft::init);
  }

  @ParameterizedTest
  @CsvSource({"2, 0", "5, 0", "5, 2", "18, 7"})
  void everyRankNamesTheOneThatNeverCalls(int size, int absent) {
    int impatient = size - 1;
    try (Ranks ranks = withOneImpatient(size, impatient)) {
      List<Future<WeftException>> calls = new ArrayList<>();
      for (int rank = 0; rank < size; rank++) {
        if (rank != absent) {
          calls.add(blocked(ranks.get(rank)::barrier));
        }
      }
      for (Future<WeftException> call : calls) {
        assertBlames(result(call), WeftTimeoutException.class, absent);
        assertThat(result(call))
            .hasMessageContainingAll("rank " + absent, "never made the call", traces.toString());
      }
      await("the absent rank has left a dump too", () -> hasDump(absent));
      WeftException later = fails(ranks.get(impatient)::barrier);
      assertBlames(later, WeftTimeoutException.class, absent);
      assertThat(later).hasMessageContaining("failed earlier");
    }
  }

  private boolean hasDump(int rank) {
    return Arrays.stream(traces.toFile().list()).anyMatch(n -> n.endsWith("_" + rank + ".json"));
  }

  @Test
  void aTimeoutFollowsAChainOfMessages() {
    try (Ranks ranks = withOneImpatient(4, 0)) {
      List<Future<WeftException>> calls = new ArrayList<>();
      for (int rank = 2; rank >= 0; rank--) {
        Group world = ranks.get(rank);
        calls.add(blocked(() -> world.recv(bytes(8), world.rank() + 1)));
      }
      calls.forEach(call -> assertBlames(result(call), WeftTimeoutException.class, 3));
    }
  }

  /** A stall of half the timeout rightly gets the blame first, so the timeout grows past any. */
  @Test
  void aRankThatWaitsInTheWrongCallIsNamed() {
    List<String> stalls = new ArrayList<>();
    for (String timeout : List.of("50ms", "2s", "10s", "60s")) {
      try (Ranks ranks = withOneImpatient(3, 0, timeout)) {
        Future<WeftException> stray = blocked(() -> ranks.get(2).recv(bytes(8), 0));
        var unused = blocked(ranks.get(1)::barrier);
        WeftException failure = fails(ranks.get(0)::barrier);
        if (failure.toString().contains("wait for each other")) {
          assertBlames(failure, WeftTimeoutException.class, 2);
          assertThat(result(stray))
              .hasMessageContainingAll("wait for each other", "a receive from rank 0");
          return;
        }
        assertThat(failure).isInstanceOf(WeftTimeoutException.class);
        stalls.add(failure.getMessage());
      }
    }
    throw new AssertionError("the deadlock was never found: " + stalls);
  }

  static Stream<Arguments> oddCalls() {
    return Stream.of(
        odd("barrier()", Group::barrier),
        odd("250 x I32", world -> world.allReduce(bytes(1000), DType.I32, ReduceOp.SUM)),
        odd("MAX", world -> world.allReduce(bytes(1000), DType.F32, ReduceOp.MAX)),
        odd("500000 x F32", world -> world.allReduce(bytes(2_000_000), DType.F32, ReduceOp.SUM)),
        odd("(0 x F32", world -> world.allReduce(bytes(0), DType.F32, ReduceOp.SUM)),
        odd("root 1", world -> world.broadcast(bytes(1000), 1)));
  }

  private static Arguments odd(String shown, Consumer<Group> call) {
    return Arguments.of(shown, call);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("oddCalls")
  void theMinorityIsBlamedForAMismatch(String shown, Consumer<Group> oddCall) {
    Consumer<Group> usual = world -> world.allReduce(bytes(1000), DType.F32, ReduceOp.SUM);
    try (Ranks ranks = new Ranks(4, traces, "auto")) {
      for (WeftException failure :
          inParallel(
              4,
              rank ->
                  () ->
                      failureOf(
                          () -> callThenWait(ranks.get(rank), rank == 2 ? oddCall : usual)))) {
        assertBlames(failure, CallMismatchException.class, 2);
        assertThat(failure)
            .hasMessageContainingAll("rank 2 called", shown, "called allReduce(250 x F32, SUM)");
      }
    }
  }

  /** Some ranks may complete a call that others fail, and learn of it in the next. */
  private static void callThenWait(Group group, Consumer<Group> call) {
    call.accept(group);
    group.barrier();
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void twoRanksThatDisagreeOnTheRootAreBothNamed(String transport) {
    try (Ranks ranks = new Ranks(2, traces, transport)) {
      for (WeftException failure :
          inParallel(
              2,
              rank ->
                  () ->
                      failureOf(
                          () -> callThenWait(ranks.get(rank), g -> g.broadcast(bytes(8), rank))))) {
        assertBlames(failure, CallMismatchException.class, 0, 1);
        assertThat(failure).hasMessageContainingAll("root 0", "root 1");
      }
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 100, 64", "tcp, 0, 64", "shm, 9000000, 9000008"})
  void aMessageOfTheWrongLengthGivesBothLengths(String transport, int sent, int expected) {
    try (Ranks ranks = new Ranks(2, traces, transport)) {
      Future<WeftException> sender =
          blocked(() -> callThenWait(ranks.get(0), world -> world.send(bytes(sent), 1)));
      for (WeftException failure :
          List.of(fails(() -> ranks.get(1).recv(bytes(expected), 0)), result(sender))) {
        assertBlames(failure, CallMismatchException.class, 0, 1);
        assertThat(failure).hasMessageContainingAll("sent " + sent + " ", "expected " + expected);
      }
    }
  }

  @Test
  void anAbortWakesWaitersInSubgroupsOnOtherRanks() {
    try (Ranks ranks = new Ranks(4, traces, "auto")) {
      List<Group> halves = ranks.split(0, 0, 1, 1);
      Future<WeftException> far = blocked(halves.get(2)::barrier);
      Future<WeftException> near = blocked(() -> ranks.get(1).recv(bytes(8), 3));
      ranks.get(0).abort();
      assertBlames(result(far), GroupAbortedException.class, 0);
      assertBlames(result(near), GroupAbortedException.class, 0);
      assertThat(fails(halves.get(0)::barrier)).hasMessageContaining("failed earlier");
    }
  }

  @Test
  void anAbortOfASubgroupSparesItsParent() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> parts = ranks.split(0, 0, 1);
      parts.get(0).abort();
      assertBlames(fails(parts.get(1)::barrier), GroupAbortedException.class, 0);
      assertThat(inParallel(3, rank -> () -> ranks.get(rank).allReduce(1L, ReduceOp.SUM)))
          .containsOnly(3L);
    }
  }

  @Test
  void anInterruptAbortsTheGroupAndStaysSet() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      FutureTask<Boolean> call =
          new FutureTask<>(
              () -> {
                assertBlames(failureOf(ranks.get(1)::barrier), GroupAbortedException.class, 1);
                return Thread.currentThread().isInterrupted();
              });
      Thread caller = Thread.ofPlatform().daemon().start(call);
      Future<WeftException> peer = blocked(ranks.get(0)::barrier);
      caller.interrupt();
      assertThat(result(call)).isTrue();
      assertBlames(result(peer), GroupAbortedException.class, 1);
    }
  }

  @ParameterizedTest
  @CsvSource({"shm, 3, 0", "tcp, 3, 2", "shm, 12, 6"})
  void aRankThatClosesEarlyFailsThoseWhoNeedIt(String transport, int size, int leaver) {
    try (Ranks ranks = new Ranks(size, traces, transport)) {
      inParallel(size, rank -> () -> ranks.get(rank).allReduce(1L, ReduceOp.SUM));
      ranks.get(leaver).close();
      inParallel(size - 1, i -> () -> failureOf(ranks.get((leaver + 1 + i) % size)::barrier))
          .forEach(failure -> assertBlames(failure, PeerLostException.class, leaver));
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aRankThatClosesDoesNotDisturbPeersThatCanDoWithoutIt(String transport) {
    try (Ranks ranks = new Ranks(3, traces, transport)) {
      FutureTask<byte[]> waiting = new FutureTask<>(() -> ranks.get(1).recvBytes(2));
      Ranks.awaitBlocked(Thread.ofPlatform().daemon().start(waiting));
      ranks.get(0).close();
      result(TestJobs.start(() -> sendAndClose(ranks.get(2), 1)));
      assertThat(result(waiting)).containsExactly(7);
      assertBlames(fails(() -> ranks.get(1).recv(bytes(8), 0)), PeerLostException.class, 0);
    }
  }

  private static boolean sendAndClose(Group group, int peer) {
    group.sendBytes(new byte[] {7}, peer);
    group.close();
    return true;
  }

  @Test
  void aRankDrivenOutByAnotherGroupsFailurePassesTheBlameOn() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      List<Group> left = ranks.split(0, 0, 1);
      List<Group> right = ranks.split(0, 1, 1);
      Future<WeftException> bystander = blocked(left.get(0)::barrier);
      right.get(2).close();
      assertBlames(fails(right.get(1)::barrier), PeerLostException.class, 2);
      left.get(1).close();
      assertBlames(result(bystander), PeerLostException.class, 2);
    }
  }

  @Test
  void closingEndsACallOnAnotherThread() {
    try (Ranks ranks = new Ranks(3, traces, "auto")) {
      Future<WeftException> own = blocked(ranks.get(0)::barrier);
      Future<WeftException> peer = blocked(ranks.get(1)::barrier);
      ranks.get(0).close();
      assertBlames(result(own), GroupAbortedException.class, 0);
      assertBlames(result(peer), GroupAbortedException.class, 0);
    }
  }
}
