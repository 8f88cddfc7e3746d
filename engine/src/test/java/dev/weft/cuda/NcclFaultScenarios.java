package dev.weft.cuda;

import static dev.weft.DType.F32;
import static dev.weft.DType.I64;
import static dev.weft.DType.U16;
import static dev.weft.ReduceOp.MAX;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.NcclRanks.required;
import static dev.weft.cuda.Ranks.filled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.weft.CallMismatchException;
import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.WeftException;
import dev.weft.WeftTimeoutException;
import dev.weft.Work;
import dev.weft.cuda.Ranks.Rank;
import dev.weft.internal.control.TestJobs;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.function.BiConsumer;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Calls through NCCL that fail. Each must name the right rank, and leak nothing. */
final class NcclFaultScenarios {
  private static final Duration SHORT = Duration.ofMillis(200);

  @Scenario
  void ncclNeverSeesCallsThatDiffer() {
    mismatch((world, data) -> world.allReduce(data.asSlice(0, odd(world) ? 8 : 16), I64, SUM));
    mismatch((world, data) -> world.allReduce(data, I64, odd(world) ? MAX : SUM));
    mismatch((world, data) -> world.labelled(odd(world) ? "a" : "b").allReduce(data, F32, SUM));
    mismatch(
        (world, data) -> {
          if (odd(world)) {
            world.barrier();
          } else {
            world.allReduce(data, I64, SUM);
          }
        });
  }

  @Scenario
  void ncclNeverSeesLengthsThatDiffer() {
    long before = transfers();
    Ranks.run(
        required(2),
        rank -> {
          MemorySegment in = rank.deviceArena().allocate(16);
          MemorySegment out = rank.deviceArena().allocate(16 + rank.number());
          long[] expected = {8 + rank.number(), 8};
          blames(
              CallMismatchException.class,
              List.of(0, 1),
              () -> {
                rank.world().allToAll(in, new long[] {8, 8}, out, expected);
                rank.world().barrier();
              });
        });
    Ranks.run(
        required(2),
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(8 + rank.number());
          if (rank.number() == 1) {
            blames(CallMismatchException.class, List.of(0, 1), () -> rank.world().recv(data, 0));
          } else {
            blames(
                CallMismatchException.class,
                List.of(0, 1),
                () -> {
                  rank.world().send(data, 1);
                  rank.world().barrier();
                });
          }
        });
    assertThat(transfers()).isEqualTo(before);
  }

  @Scenario
  void anErrorOfNcclsNamesItsRank() {
    for (String function : List.of("ncclCommInitRankConfig", "ncclAllGather")) {
      NcclDouble.fail(function, 1, NcclDouble.SYSTEM_ERROR);
      Ranks.run(required(3), rank -> assertThat(failsOnOne(rank)).contains(function, "WEFT_NCCL"));
    }
    NcclDouble.forgetUnusedIds();
    NcclDouble.fail("ncclRecv", 1, NcclDouble.SYSTEM_ERROR);
    Ranks.run(
        required(2),
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(32);
          blamesOne(
              GroupAbortedException.class,
              () -> {
                rank.world().allToAll(data.asSlice(0, 16), data.asSlice(16));
                rank.world().barrier();
              });
        });
  }

  @Scenario
  void anErrorOfTheDriverNamesItsRank() {
    for (String function : List.of("cuStreamCreate", "cuMemAlloc_v2", "cuLaunchKernel")) {
      Ranks.run(
          required(2),
          rank -> {
            MemorySegment data = rank.deviceArena().allocate(8);
            if (rank.number() == 1) {
              DriverDouble.fail(function, 1, 0, DriverDouble.OUT_OF_MEMORY);
            }
            assertThat(failsOnOne(rank, data)).contains(function.replace("_v2", ""));
          });
    }
  }

  @Scenario
  void aGpuThatCannotLoadTheKernelHasItsGroupStaged() {
    DriverDouble.fail("cuModuleLoadData", 1, 0, DriverDouble.NOT_SUPPORTED);
    Ranks.run(NcclRanks.auto(2), rank -> NcclScenarios.assertStaged(rank, "cuModuleLoadData"));
  }

  @Scenario
  void aCommunicatorThatCannotBeMadeHasItsGroupStaged() {
    NcclDouble.fail("ncclGetUniqueId", 0, NcclDouble.SYSTEM_ERROR);
    Ranks.run(NcclRanks.auto(2), rank -> NcclScenarios.assertStaged(rank, "rank"));
    NcclDouble.fail("ncclCommInitRankConfig", 1, NcclDouble.SYSTEM_ERROR);
    Ranks.run(NcclRanks.auto(4), rank -> NcclScenarios.assertStaged(rank, "rank"));
    NcclDouble.forgetUnusedIds();
  }

  @Scenario
  void anAsynchronousErrorAbortsEveryCommunicatorAndSurvivorsGetNewOnes() {
    long aborts = NcclDouble.calls("ncclCommAbort");
    CyclicBarrier together = new CyclicBarrier(3);
    Ranks.run(
        required(3),
        rank -> {
          MemorySegment data = rank.onDevice(filled(8, 1));
          rank.world().allReduce(data, I64, SUM);
          together.await();
          NcclDouble.stall(rank.number(), rank.number() == 1);
          Work first = rank.world().allReduceAsync(data, I64, SUM);
          Work second = rank.world().allReduceAsync(data, I64, SUM);
          rank.gpu().streamAwait(second);
          together.await();
          if (rank.number() == 1) {
            NcclDouble.failLater(1, NcclDouble.SYSTEM_ERROR);
          }
          assertThat(blamesOne(GroupAbortedException.class, first::await))
              .contains("ncclAllReduce failed with a local error");
          assertThat(blamesOne(GroupAbortedException.class, second::await))
              .contains("its input is gone");
          NcclDouble.stall(rank.number(), false);

          // An aborted kernel that had yet to run would overwrite this.
          rank.gpu().copy(MemorySegment.ofArray(filled(8, 1)), data);
          if (rank.number() != 1) {
            try (Group survivors = rank.world().shrink()) {
              survivors.allReduce(data, I64, SUM);
              assertThat(rank.read(data)).isEqualTo(filled(8, 2));
            }
          }
        });
    assertThat(NcclDouble.calls("ncclCommAbort") - aborts).isEqualTo(3);
  }

  @Scenario
  void aRankThatNeverCallsIsNamed() {
    CyclicBarrier connected = new CyclicBarrier(3);
    CompletableFuture<Thread> patient = new CompletableFuture<>();
    CountDownLatch failed = new CountDownLatch(2);
    Ranks.run(
        required(3),
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(8);
          rank.world().allReduce(data, I64, SUM);
          connected.await();
          if (rank.number() == 1) {
            failed.await();
            return;
          }
          try {
            if (rank.number() == 2) {
              patient.complete(Thread.currentThread());
            } else {
              // Rank 2 would be named too if its call had not begun when the time is up.
              Thread thread = patient.get();
              TestJobs.await("rank 2 has begun", () -> isWaitingForVotes(thread));
            }
            Group view = rank.number() == 0 ? rank.world().withTimeout(SHORT) : rank.world();
            assertThat(blamesOne(WeftTimeoutException.class, () -> view.allReduce(data, I64, SUM)))
                .contains("never made the call");
          } finally {
            failed.countDown();
          }
        });
  }

  @Scenario
  void aStuckKernelIsNamedAndLaterWorkWaitsForWhatWasLaunchedBehindIt() {
    for (int impatient : new int[] {1, 0}) {
      CyclicBarrier connected = new CyclicBarrier(2);
      Ranks.run(
          required(2),
          rank -> {
            MemorySegment data = rank.deviceArena().allocate(64);
            rank.world().allReduce(data, I64, SUM);
            connected.await();
            Group view =
                rank.number() == impatient ? rank.world().withTimeout(SHORT) : rank.world();
            if (rank.number() == 0) {
              blamesOne(WeftException.class, () -> view.allReduce(data, I64, SUM));
              return;
            }
            try (Framework framework = new Framework(1)) {
              rank.gpu().useStream(framework.stream());
              DriverDouble.hold(framework.stream(), true);
              try {
                String error = blamesOne(WeftException.class, () -> view.allReduce(data, I64, SUM));
                assertThat(error).contains(impatient == 1 ? "GPU 1 did not finish" : "rank 1");
                framework.fillLater(data.address(), 3, 64);
              } finally {
                DriverDouble.hold(framework.stream(), false);
              }
              assertThat(rank.read(data)).isEqualTo(filled(64, 3));
            }
          });
    }
  }

  @Scenario
  void aFirstCallTimesOutAlthoughTheDriverCannotLoadTheKernel() {
    Ranks.run(
        required(1),
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(8);
          try (Framework framework = new Framework(0)) {
            rank.gpu().useStream(framework.stream());
            DriverDouble.loadsWait(true);
            DriverDouble.hold(framework.stream(), true);
            try {
              assertThatExceptionOfType(WeftException.class)
                  .isThrownBy(() -> rank.world().withTimeout(SHORT).allReduce(data, I64, SUM))
                  .withMessageContaining("GPU 0 did not finish");
            } finally {
              DriverDouble.hold(framework.stream(), false);
              DriverDouble.loadsWait(false);
            }
          }
        });
  }

  @Scenario
  void aCommunicatorThatNeverConnectsOrNeverFinishesTimesOut() {
    for (boolean connected : new boolean[] {false, true}) {
      CyclicBarrier stalled = new CyclicBarrier(2);
      try {
        Ranks.run(
            required(2),
            rank -> {
              MemorySegment data = rank.deviceArena().allocate(8);
              if (connected) {
                rank.world().allReduce(data, I64, SUM);
              }
              NcclDouble.stall(rank.number(), rank.number() == 1);
              stalled.await();
              Group view = rank.number() == 0 ? rank.world().withTimeout(SHORT) : rank.world();
              assertThatExceptionOfType(WeftException.class)
                  .isThrownBy(() -> view.allReduce(data, I64, SUM))
                  .satisfies(error -> assertThat(error.culprits()).isNotEmpty());
            });
      } finally {
        NcclDouble.stall(1, false);
        NcclDouble.forgetUnusedIds();
      }
    }
  }

  @Scenario
  void aRankThatClosesOrIsInterruptedInACallIsNamed() {
    for (boolean closes : new boolean[] {true, false}) {
      CyclicBarrier launched = new CyclicBarrier(2);
      Ranks.run(
          required(2),
          rank -> {
            MemorySegment data = rank.deviceArena().allocate(8);
            rank.world().allReduce(data, U16, SUM);
            NcclDouble.stall(rank.number(), true);
            Work work = rank.world().allReduceAsync(data, U16, SUM);
            rank.gpu().streamAwait(work);
            launched.await();
            if (rank.number() == 1 && closes) {
              rank.world().close();
            } else if (rank.number() == 1) {
              Thread.currentThread().interrupt();
            }
            blamesOne(GroupAbortedException.class, work::await);
            Thread.interrupted();
            NcclDouble.stall(rank.number(), false);
          });
    }
  }

  private static void mismatch(BiConsumer<Group, MemorySegment> call) {
    long before = transfers();
    LocalRanks ranks = required(3);
    Ranks.run(
        ranks,
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(16);
          rank.world().broadcast(data, 0);
          blamesOne(CallMismatchException.class, () -> call.accept(rank.world(), data));
        });
    assertThat(transfers()).isEqualTo(before);
  }

  private static boolean isWaitingForVotes(Thread caller) {
    return Arrays.stream(caller.getStackTrace())
        .anyMatch(frame -> frame.toString().contains(".NcclCall.enqueue("));
  }

  private static long transfers() {
    return List.of("ncclAllReduce", "ncclAllGather", "ncclSend", "ncclRecv").stream()
        .mapToLong(NcclDouble::calls)
        .sum();
  }

  private static boolean odd(Group world) {
    return world.rank() == 1;
  }

  private static String failsOnOne(Rank rank) {
    return failsOnOne(rank, rank.deviceArena().allocate(8));
  }

  private static String failsOnOne(Rank rank, MemorySegment data) {
    return blamesOne(
        GroupAbortedException.class,
        () -> {
          rank.world().allReduce(data, U16, SUM);
          // The others may complete the call in which one rank fails.
          rank.world().barrier();
        });
  }

  private static String blamesOne(Class<? extends WeftException> type, ThrowingCallable call) {
    return blames(type, List.of(1), call);
  }

  private static String blames(
      Class<? extends WeftException> type, List<Integer> culprits, ThrowingCallable call) {
    WeftException error = assertThatExceptionOfType(type).isThrownBy(call).actual();
    assertThat(error.culprits()).as(error.getMessage()).containsExactlyElementsOf(culprits);
    return error.getMessage();
  }
}
