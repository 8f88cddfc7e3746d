package dev.weft.cuda;

import static dev.weft.DType.F32;
import static dev.weft.DType.I64;
import static dev.weft.DType.U16;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.FaultScenarios.lastEntry;
import static dev.weft.cuda.NcclRanks.apart;
import static dev.weft.cuda.NcclRanks.auto;
import static dev.weft.cuda.NcclRanks.required;
import static dev.weft.cuda.Ranks.filled;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.Work;
import dev.weft.internal.control.TestJobs;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;

/** How NCCL's calls are ordered on streams, and what NCCL is given. Only the double shows these. */
final class NcclStreamScenarios {
  @Scenario
  void callsAndKernelsAreChainedWhileTheGpuHasNotEvenStarted() {
    Ranks.run(
        required(2),
        rank -> {
          CudaDevice gpu = rank.gpu();
          MemorySegment first = rank.deviceArena().allocate(64);
          MemorySegment second = rank.deviceArena().allocate(64);
          try (Framework framework = new Framework(gpu.ordinal())) {
            gpu.useStream(framework.stream());
            DriverDouble.hold(framework.stream(), true);
            List<Work> works = new ArrayList<>();
            try {
              framework.fillLater(first.address(), 1, 64);
              works.add(rank.world().allReduceAsync(first, I64, SUM));
              works.add(rank.world().allReduceAsync(first, second, U16, SUM));
              gpu.streamAwait(works.getLast());
              // This would spoil the sums if it ran before them.
              framework.fillLater(first.address(), 5, 64);
              works.add(rank.world().allReduceAsync(first, I64, SUM));
              gpu.streamAwait(works.getLast());
              assertThat(works).noneMatch(Work::isDone);
            } finally {
              DriverDouble.hold(framework.stream(), false);
            }
            assertThat(rank.read(first)).isEqualTo(filled(64, 10));
            assertThat(rank.read(second)).isEqualTo(filled(64, 4));
            works.forEach(Work::await);
            gpu.streamAwait(works.getFirst());
          }
        });
  }

  @Scenario
  void aStreamWaitsForMessagesAndForManyCalls() {
    Ranks.run(
        required(2),
        rank -> {
          int peer = 1 - rank.number();
          MemorySegment in = rank.onDevice(filled(8, 1 + rank.number()));
          MemorySegment out = rank.deviceArena().allocate(8);
          Work work = rank.world().sendRecvAsync(in, peer, out, peer);
          rank.gpu().streamAwait(work);
          assertThat(rank.read(out)).isEqualTo(filled(8, 1 + peer));
          work.await();

          MemorySegment data = rank.onDevice(filled(400, 1));
          for (int i = 0; i < 200; i++) {
            work = rank.world().allReduceAsync(data.asSlice(2L * i, 2), U16, SUM);
          }
          rank.gpu().streamAwait(work);
          assertThat(rank.read(data)).isEqualTo(filled(400, 2));
          work.await();
        });
  }

  @Scenario
  void forAStagedCallTheHostWaits() {
    Ranks.run(
        auto(2),
        rank -> {
          MemorySegment data =
              rank.number() == 0
                  ? rank.deviceArena().allocate(8)
                  : MemorySegment.ofArray(new long[1]);
          Work work = rank.world().allReduceAsync(data, I64, SUM);
          rank.gpu().streamAwait(work);
          assertThat(work.isDone()).isTrue();
        });
  }

  @Scenario
  void eventsDriveTheRecorderAndMemoryIsHeldMeanwhile() {
    CountDownLatch started = new CountDownLatch(1);
    Ranks.run(
        required(2),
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
          }
        });
  }

  @Scenario
  void ncclAddsIntegersAnywhereAndFloatsOnlyBetweenHosts() {
    assertThat(handedToNccl(required(2), I64)).isEqualTo(2);
    assertThat(handedToNccl(required(2), F32)).isZero();
    assertThat(handedToNccl(apart(required(2)), F32)).isEqualTo(2);
  }

  @Scenario
  void aCommunicatorIsMadeOnceAndOnlyForDeviceMemory() {
    long made = NcclDouble.calls("ncclCommInitRankConfig");
    long destroyed = NcclDouble.calls("ncclCommDestroy");
    Ranks.run(
        required(2),
        rank -> {
          try (Group unused = rank.world().split(0, 0)) {
            unused.allReduce(rank.gpu().newPinnedArena().allocate(8), I64, SUM);
          }
          for (int i = 0; i < 3; i++) {
            rank.world().broadcast(rank.deviceArena().allocate(8), 0);
          }
        });
    assertThat(NcclDouble.calls("ncclCommInitRankConfig") - made).isEqualTo(2);
    assertThat(NcclDouble.calls("ncclCommDestroy") - destroyed).isEqualTo(2);
  }

  private static long handedToNccl(LocalRanks ranks, DType type) {
    long before = NcclDouble.calls("ncclAllReduce");
    Ranks.run(ranks, rank -> rank.world().allReduce(rank.deviceArena().allocate(64), type, SUM));
    return NcclDouble.calls("ncclAllReduce") - before;
  }
}
