package dev.weft.cuda;

import static dev.weft.DType.I64;
import static dev.weft.DType.U8;
import static dev.weft.ReduceOp.SUM;
import static dev.weft.cuda.MemoryScenarios.assertRefused;
import static dev.weft.cuda.Ranks.filled;
import static dev.weft.cuda.Ranks.pattern;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.Group;
import dev.weft.Work;
import dev.weft.cuda.Ranks.Rank;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.transport.Waiter;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** What the conformance suite does not cover, on the double or a real GPU. */
final class CollectiveScenarios {
  /** Four slices, so that every chunk is used again. */
  static final int LARGE = (24 << 20) + 48;

  @Scenario
  void aDeviceRankAndAHostRankReduceManySlices() {
    byte[] sum = sumOfPatterns(LARGE, 0);
    for (String transport : List.of("shm", "tcp")) {
      Ranks.run(
          LocalRanks.of(2).with(config -> config.transport(transport)),
          rank -> {
            MemorySegment data = deviceOnRankZero(rank, pattern(LARGE, rank.number()));
            rank.world().allReduce(data, I64, SUM);
            assertSame(rank.read(data), sum);
          });
    }
  }

  @Scenario
  void blocksPerRankSurviveManySlicesInPlace() {
    int block = LARGE / 2;
    Ranks.run(
        LocalRanks.of(2),
        rank -> {
          MemorySegment data = rank.onDevice(pattern(2 * block, rank.number()));
          MemorySegment own = data.asSlice((long) rank.number() * block, block);
          rank.world().reduceScatter(data, own, I64, SUM);
          rank.world().allGather(own, data);
          assertSame(rank.read(data), sumOfPatterns(2 * block, 0));
        });
  }

  @Scenario
  void sendRecvDoesNotWaitForAPeerThatSendsFirst() {
    Ranks.run(
        LocalRanks.of(2),
        rank -> {
          int me = rank.number();
          int[] lengths = {LARGE / 2, LARGE};
          MemorySegment in = deviceOnRankZero(rank, pattern(lengths[me], me));
          MemorySegment out = deviceOnRankZero(rank, new byte[lengths[1 - me]]);
          for (boolean sendsFirst : new boolean[] {true, false}) {
            if (me == 0) {
              rank.world().sendRecv(in, 1, out, 1);
            } else if (sendsFirst) {
              rank.world().send(in, 0);
              rank.world().recv(out, 0);
            } else {
              rank.world().recv(out, 0);
              rank.world().send(in, 0);
            }
            assertSame(rank.read(out), pattern(lengths[1 - me], 1 - me));
            rank.gpu().copy(MemorySegment.ofArray(new byte[lengths[1 - me]]), out);
          }
        });
  }

  @Scenario
  void aBucketMayMixEveryKindOfMemoryAndSeveralDevices() {
    Ranks.run(
        LocalRanks.of(2),
        rank -> {
          try (CudaDevice second = CudaDevice.open(CudaDevice.count() - 1)) {
            List<MemorySegment> bucket = new ArrayList<>();
            List<CudaDevice> owners = new ArrayList<>();
            List<Arena> arenas = new ArrayList<>();
            for (MemoryKind kind : MemoryKind.values()) {
              for (CudaDevice gpu : List.of(rank.gpu(), second)) {
                arenas.add(kind.open(gpu));
                for (int bytes : new int[] {0, 33, 70_001}) {
                  MemorySegment buffer = kind.allocate(gpu, arenas.getLast(), bytes);
                  byte[] content = pattern(bytes, bucket.size() + rank.number());
                  gpu.copy(MemorySegment.ofArray(content), buffer);
                  bucket.add(buffer);
                  owners.add(gpu);
                }
              }
            }
            rank.world().allReduceAsync(bucket, U8, SUM).await();
            for (int i = 0; i < bucket.size(); i++) {
              byte[] found = MemoryKind.read(owners.get(i), bucket.get(i));
              assertSame(found, sumOfPatterns(found.length, i));
            }
            arenas.forEach(Arena::close);
          }
        });
  }

  @Scenario
  void callsAreOrderedAfterTheCallersStream() {
    int bytes = 100_000;
    Ranks.run(
        LocalRanks.of(2),
        rank -> {
          CudaDevice gpu = rank.gpu();
          try (Framework framework = new Framework(gpu.ordinal())) {
            gpu.useStream(framework.stream());
            for (MemoryKind kind : MemoryKind.values()) {
              try (Arena arena = kind.open(gpu)) {
                MemorySegment first = kind.allocate(gpu, arena, bytes);
                MemorySegment second = kind.allocate(gpu, arena, bytes);
                framework.fillLater(gpu.devicePointer(first), 1 + rank.number(), bytes);
                Work work = rank.world().allReduceAsync(first, U8, SUM);
                framework.fillLater(gpu.devicePointer(second), 2 + rank.number(), bytes);
                rank.world().allReduce(second, U8, SUM);
                work.await();
                assertSame(rank.read(first), filled(bytes, 3));
                assertSame(rank.read(second), filled(bytes, 5));
              }
            }
          }
        });
  }

  @Scenario
  void badDeviceArgumentsLeaveTheGroupUsable() {
    Ranks.run(
        LocalRanks.of(2),
        rank -> {
          Group world = rank.world();
          MemorySegment data = rank.onDevice(filled(16, 1));
          MemorySegment freed;
          try (Arena arena = rank.gpu().newDeviceArena()) {
            freed = arena.allocate(16);
          }
          if (rank.number() == 0) {
            assertRefused(() -> world.allReduce(freed, U8, SUM), "closed arena");
            assertRefused(() -> world.sendAsync(freed, 1), "closed arena");
            assertRefused(() -> world.allReduce(data.asReadOnly(), U8, SUM), "read-only");
            assertRefused(() -> world.allReduce(List.of(data, data), U8, SUM), "overlap");
            assertRefused(
                () -> world.allReduce(data.asSlice(0, 8), data.asSlice(4, 8), U8, SUM), "overlap");
          }
          world.allReduce(data, U8, SUM);
          assertSame(rank.read(data), filled(16, 2));
        });
  }

  @Scenario
  void aCallOnHostMemoryTakesTheSamePathWhileAGpuIsOpen() {
    MemorySegment host = Arena.ofAuto().allocate(8);
    List<String> withoutGpu = pathOfAllReduce(host);
    if (Runtime.getRuntime().availableProcessors() >= 2) {
      assertThat(withoutGpu).contains(TwoRankFastPath.class.getName());
    }
    try (CudaDevice gpu = CudaDevice.open(0)) {
      MemorySegment device = gpu.newDeviceArena().allocate(8);
      assertThat(pathOfAllReduce(device)).doesNotContain(TwoRankFastPath.class.getName());
      assertThat(pathOfAllReduce(host)).isEqualTo(withoutGpu);
    }
  }

  /** The classes on the stack of rank 0 of two, while it waits in an all-reduce of the data. */
  private static List<String> pathOfAllReduce(MemorySegment data) {
    CompletableFuture<Thread> caller = new CompletableFuture<>();
    List<String> path = new ArrayList<>();
    LocalRanks.of(2)
        .run(
            world -> {
              // With the links open, the all-reduce can only wait for the peer's message.
              world.barrier();
              if (world.rank() == 0) {
                caller.complete(Thread.currentThread());
                world.allReduce(data, I64, SUM);
              } else {
                Thread thread = caller.get();
                TestJobs.await("rank 0 waits", () -> path.addAll(classesBelowWaiter(thread)));
                world.allReduce(MemorySegment.ofArray(new long[1]), I64, SUM);
              }
            });
    return path;
  }

  /** Empty unless the thread is waiting. */
  private static List<String> classesBelowWaiter(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .dropWhile(frame -> !frame.toString().contains(Waiter.class.getName() + ".idle("))
        .map(StackTraceElement::getClassName)
        .filter(name -> name.startsWith("dev.weft.internal."))
        .distinct()
        .toList();
  }

  static void assertSame(byte[] found, byte[] expected) {
    assertThat(Arrays.mismatch(found, expected)).as("the first wrong byte").isEqualTo(-1);
  }

  private static MemorySegment deviceOnRankZero(Rank rank, byte[] content) {
    return rank.number() == 0 ? rank.onDevice(content) : MemorySegment.ofArray(content);
  }

  private static byte[] sumOfPatterns(int bytes, int firstSeed) {
    byte[] sum = pattern(bytes, firstSeed);
    byte[] other = pattern(bytes, firstSeed + 1);
    for (int i = 0; i < bytes; i++) {
      sum[i] = (byte) (sum[i] + other[i]);
    }
    return sum;
  }
}
