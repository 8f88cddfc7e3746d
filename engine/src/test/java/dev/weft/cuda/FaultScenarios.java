package dev.weft.cuda;

import static dev.weft.DType.I64;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.CollectiveScenarios.LARGE;
import static dev.weft.cuda.CollectiveScenarios.assertSame;
import static dev.weft.cuda.DriverDouble.ANY_DEVICE;
import static dev.weft.cuda.DriverDouble.ILLEGAL_ADDRESS;
import static dev.weft.cuda.Ranks.filled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.Group;
import dev.weft.WeftException;
import dev.weft.Work;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.json.Json;
import dev.weft.testing.LocalRanks;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** Calls whose GPU fails, stalls or is watched. Only the double can play these. */
final class FaultScenarios {
  private static final Path TRACES = Path.of(System.getenv().getOrDefault("WEFT_TRACE_DIR", ""));

  /** The long liveness limit keeps a stalled machine from changing a verdict. */
  private static final LocalRanks PAIR =
      LocalRanks.of(2).with(config -> config.traceDir(TRACES).liveness(Duration.ofHours(1)));

  @Scenario
  void aDriverErrorFailsTheGroupAndNamesTheRank() {
    for (String function :
        List.of(
            "cuEventCreate",
            "cuEventRecord",
            "cuEventQuery",
            "cuStreamCreate",
            "cuMemHostRegister_v2",
            "cuMemcpyDtoHAsync_v2",
            "cuMemcpyHtoDAsync_v2")) {
      failOnRankOne(function, 0, 64);
    }
  }

  @Scenario
  void aDriverErrorAmongCopiesUnderWayLeavesNoneBehind() {
    failOnRankOne("cuMemcpyDtoHAsync_v2", 2, LARGE);
  }

  @Scenario
  void aStuckStreamTimesOutOnItsOwnRankOrOnThePeer() {
    for (int impatient : new int[] {1, 0}) {
      Ranks.run(
          PAIR.withEach(
              (config, rank) ->
                  config
                      .set("WEFT_JOIN_TIMEOUT", "10m")
                      .timeout(Duration.ofMillis(rank == impatient ? 200 : 600_000))),
          rank -> {
            // Rank 0 never waits for a GPU, so that its own cannot be what times out.
            MemorySegment data =
                rank.number() == 0
                    ? MemorySegment.ofArray(new long[8])
                    : rank.deviceArena().allocate(64);
            try (Framework framework = new Framework(rank.gpu().ordinal())) {
              rank.gpu().useStream(framework.stream());
              DriverDouble.hold(framework.stream(), rank.number() == 1);
              try {
                WeftException error = blamesRankOne(() -> rank.world().allReduce(data, I64, SUM));
                if (impatient == 1 && rank.number() == 1) {
                  assertThat(error).hasMessageContainingAll("GPU 1 did not finish", "stream");
                }
              } finally {
                DriverDouble.hold(framework.stream(), false);
              }
            }
          });
    }
  }

  @Scenario
  void closingBehindAStuckKernelLetsTheExceptionOutAndFreesLater() {
    try (Framework framework = new Framework(0)) {
      long live = DriverDouble.liveObjects();
      LocalRanks alone =
          LocalRanks.of(1)
              .with(
                  config ->
                      config
                          .traceDir(TRACES)
                          .set("WEFT_JOIN_TIMEOUT", "10m")
                          .timeout(Duration.ofMillis(200)));
      try {
        alone.run(
            world ->
                assertThatExceptionOfType(WeftException.class)
                    .isThrownBy(() -> reduceBehindAStuckKernel(world, framework))
                    .withMessageContaining("GPU 0 did not finish"));
        assertThat(DriverDouble.liveObjects()).isGreaterThan(live);
      } finally {
        DriverDouble.hold(framework.stream(), false);
      }
      TestJobs.await("the releases", () -> DriverDouble.liveObjects() == live);
    }
  }

  private static void reduceBehindAStuckKernel(Group world, Framework framework) {
    try (CudaDevice gpu = CudaDevice.open(0);
        Arena onDevice = gpu.newDeviceArena();
        Arena pinned = gpu.newPinnedArena();
        Arena shared = world.newArena()) {
      MemorySegment data = onDevice.allocate(64);
      pinned.allocate(64).fill((byte) 1);
      gpu.pin(shared.allocate(64));
      gpu.useStream(framework.stream());
      DriverDouble.hold(framework.stream(), true);
      world.allReduce(data, I64, SUM);
    }
  }

  @Scenario
  void eventsDriveTheRecorderAndMemoryIsHeldMeanwhile() {
    CountDownLatch started = new CountDownLatch(1);
    Ranks.run(
        PAIR,
        rank -> {
          Group world = rank.world();
          MemorySegment data = rank.onDevice(filled(64, 1));
          if (rank.number() == 1) {
            started.await();
            world.allReduce(data, I64, SUM);
            return;
          }
          try (Framework framework = new Framework(0)) {
            rank.gpu().useStream(framework.stream());
            DriverDouble.hold(framework.stream(), true);
            Work work = world.allReduceAsync(data, I64, SUM);
            try {
              assertThat(lastEntry(world).get("state")).isEqualTo("scheduled");
              assertThatIllegalStateException().isThrownBy(rank.deviceArena()::close);
              assertThatIllegalStateException().isThrownBy(rank.gpu()::close);
              DriverDouble.hold(framework.stream(), false);
              TestJobs.await("the start", () -> lastEntry(world).get("state").equals("started"));
            } finally {
              DriverDouble.hold(framework.stream(), false);
              DriverDouble.fixElapsedMillis(1234);
              started.countDown();
              work.await();
              DriverDouble.fixElapsedMillis(0);
            }
            assertThat(lastEntry(world).get("state")).isEqualTo("completed");
            assertThat(((Number) lastEntry(world).get("duration_ms")).intValue()).isEqualTo(1234);
            assertSame(rank.read(data), filled(64, 2));
          }
        });
  }

  @Scenario
  void copiesInBothDirectionsOverlap() {
    Ranks.run(
        LocalRanks.of(1),
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(LARGE);
          long before = DriverDouble.overlaps();
          rank.world().allReduce(data, I64, SUM);
          assertThat(DriverDouble.overlaps() - before).as("of 4 uploads").isEqualTo(3);
        });
  }

  @Scenario
  void memoryThatTheCpuReachesIsNeverCopied() {
    DriverDouble.fail("cuMemcpyDtoHAsync_v2", ANY_DEVICE, 0, ILLEGAL_ADDRESS);
    Ranks.run(
        PAIR,
        rank -> {
          for (MemoryKind kind :
              List.of(MemoryKind.MANAGED, MemoryKind.PINNED, MemoryKind.PINNED_ARENA)) {
            try (Arena arena = kind.open(rank.gpu())) {
              MemorySegment data = kind.allocate(rank.gpu(), arena, 1 << 16).fill((byte) 1);
              rank.world().allReduce(data, I64, SUM);
              assertSame(rank.read(data), filled(1 << 16, 2));
            }
          }
        });
    assertThat(DriverDouble.withdrawFault()).isTrue();
  }

  @Scenario
  void stagingCopesWithADriverThatCannotPinArenas() {
    DriverDouble.fail("cuMemHostRegister_v2", 1, 0, DriverDouble.NOT_SUPPORTED);
    Ranks.run(
        PAIR,
        rank -> {
          MemorySegment data = rank.onDevice(filled(1 << 18, 1));
          rank.world().allReduce(data, I64, SUM);
          assertSame(rank.read(data), filled(1 << 18, 2));
        });
    assertThat(DriverDouble.withdrawFault()).isFalse();
  }

  @Scenario
  void theGpuSeesAnArenasFreshPagesAfterAFailure() {
    CountDownLatch started = new CountDownLatch(1);
    Ranks.run(
        PAIR,
        rank -> {
          Group world = rank.world();
          if (rank.number() == 1) {
            started.await();
            world.abort();
            return;
          }
          CudaDevice gpu = rank.gpu();
          try (Arena arena = world.newArena();
              Framework framework = new Framework(0)) {
            MemorySegment data = arena.allocate(1 << 20);
            gpu.pin(data);
            Work work = world.allReduceAsync(data, I64, SUM);
            TestJobs.await("the start", () -> lastEntry(world).get("state").equals("started"));
            started.countDown();
            blamesRankOne(work::await);

            assertThat(gpu.wrap(data.address(), 8).address()).isEqualTo(data.address());
            gpu.useStream(framework.stream());
            framework.fillLater(gpu.devicePointer(data), 5, data.byteSize());
            assertSame(rank.read(data), filled(1 << 20, 5));
          } finally {
            started.countDown();
          }
        });
  }

  private static void failOnRankOne(String function, int skip, int bytes) {
    Ranks.run(
        PAIR,
        rank -> {
          MemorySegment data = rank.deviceArena().allocate(bytes);
          if (rank.number() == 1) {
            DriverDouble.fail(function, 1, skip, ILLEGAL_ADDRESS);
          }
          WeftException error =
              blamesRankOne(
                  () -> {
                    rank.world().allReduce(data, I64, SUM);
                    // The peer may complete the call in which the other rank fails.
                    rank.world().barrier();
                  });
          if (rank.number() == 1) {
            assertThat(error)
                .hasMessageContaining(
                    function.replace("_v2", "") + " failed with CUDA_ERROR_ILLEGAL_ADDRESS")
                .hasCauseInstanceOf(CudaException.class);
          }
        });
  }

  private static WeftException blamesRankOne(ThrowingCallable call) {
    WeftException error = assertThatExceptionOfType(WeftException.class).isThrownBy(call).actual();
    assertThat(error.culprits()).as(error.getMessage()).containsExactly(1);
    return error;
  }

  static Map<?, ?> lastEntry(Group world) {
    try {
      Path folder = Files.createTempDirectory(TRACES, "dump");
      world.dumpTrace(folder, false);
      try (Stream<Path> files = Files.list(folder)) {
        Path json = files.filter(file -> file.toString().endsWith(".json")).findAny().orElseThrow();
        return (Map<?, ?>) ((List<?>) ((Map<?, ?>) Json.read(json)).get("entries")).getLast();
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
