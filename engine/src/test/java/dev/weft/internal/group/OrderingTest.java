package dev.weft.internal.group;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.internal.algorithm.AlgorithmTable;
import dev.weft.internal.control.TestJobs;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which calls wait for which, and which never do. */
class OrderingTest {
  private static final long LARGER_THAN_A_SLICE = AlgorithmTable.SLICE_BYTES + 24;

  @Test
  void aQueuedCallProgressesWithoutItsCallerAndKeepsItsPlace() {
    CountDownLatch queued = new CountDownLatch(1);
    LocalRanks.of(2)
        .run(
            world -> {
              long[] first = {world.rank() + 1L};
              if (world.rank() == 1) {
                queued.await();
              }
              Work work =
                  world.allReduceAsync(MemorySegment.ofArray(first), DType.I64, ReduceOp.SUM);
              if (world.rank() == 0) {
                assertThat(work.await(Duration.ofMillis(1))).isFalse();
                queued.countDown();
              }
              assertThat(world.allReduce(10L, ReduceOp.PROD)).isEqualTo(100);
              work.await();
              assertThat(first[0]).isEqualTo(3);
            });
  }

  @Test
  void bytesOfSeveralThreadsStayWhole() {
    int threads = 4;
    int each = 300;
    // As long as the length before them, so that a mix-up is not even an error.
    byte[] bytes = "8 bytes.".getBytes(StandardCharsets.US_ASCII);
    LocalRanks.of(2)
        .run(
            world ->
                TestJobs.inParallel(
                    threads,
                    thread ->
                        () -> {
                          for (int i = 0; i < each; i++) {
                            if (world.rank() == 0) {
                              world.sendBytes(bytes, 1);
                            } else {
                              assertThat(world.recvBytes(0)).isEqualTo(bytes);
                            }
                            assertThat(world.allGatherBytes(bytes)).containsExactly(bytes, bytes);
                          }
                          return true;
                        }));
  }

  @Test
  void aDependentOfAFutureMayCallTheGroup() {
    LocalRanks.of(2)
        .run(
            world ->
                assertThat(
                        world
                            .barrierAsync()
                            .toCompletableFuture()
                            .thenApply(done -> world.allReduce(2.5, ReduceOp.SUM))
                            .join())
                    .isEqualTo(5.0));
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aPendingSendHoldsUpNeitherAReceiveNorACollective(String transport) {
    LocalRanks.of(3)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              try (Arena arena = world.newArena()) {
                MemorySegment mine = arena.allocate(LARGER_THAN_A_SLICE).fill((byte) world.rank());
                MemorySegment theirs = arena.allocate(LARGER_THAN_A_SLICE).fill((byte) -1);
                int previous = (world.rank() + 2) % 3;
                Work sending = world.sendAsync(mine, (world.rank() + 1) % 3);
                world.barrier();
                world.recv(theirs, previous);
                sending.await();
                assertThat(theirs.get(JAVA_BYTE, LARGER_THAN_A_SLICE - 1))
                    .isEqualTo((byte) previous);
              }
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void sendRecvMatchesAPeerThatSendsFirst(String transport) {
    LocalRanks.of(2)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              try (Arena arena = Arena.ofConfined()) {
                MemorySegment mine = arena.allocate(3 * LARGER_THAN_A_SLICE).fill((byte) 7);
                MemorySegment theirs = arena.allocate(mine.byteSize());
                if (world.rank() == 0) {
                  world.sendRecv(mine, 1, theirs, 1);
                } else {
                  world.send(mine, 0);
                  world.recv(theirs, 0);
                }
                assertThat(theirs.mismatch(mine)).isEqualTo(-1);
              }
            });
  }

  @Test
  void aSubgroupOutlivesItsClosedParent() {
    LocalRanks.of(3)
        .run(
            world -> {
              try (var child = world.split(0, -world.rank())) {
                world.close();
                assertThat(child.worldRanks()).containsExactly(2, 1, 0);
                assertThat(child.allReduce(1L, ReduceOp.SUM)).isEqualTo(3);
                assertThatThrownBy(world::barrier)
                    .isInstanceOf(IllegalStateException.class)
                    .hasMessageContaining("closed");
              }
            });
  }

  @Test
  void closeSubgroupsReachesAllDescendantsAndNoOtherGroup() {
    LocalRanks.of(2)
        .run(
            world -> {
              try (var sibling = world.split(0, 0);
                  var parent = world.split(0, 0)) {
                var child = parent.split(0, 0);
                var grandchild = child.split(0, 0);
                var successor = child.shrink();
                child.close();
                world.barrier();
                var pending =
                    grandchild.recvAsync(MemorySegment.ofArray(new long[1]), 1 - world.rank());
                world.barrier();
                parent.closeSubgroups();
                assertThatThrownBy(pending::await).hasMessageContaining("closed");
                for (var closed : List.of(grandchild, successor)) {
                  assertThatThrownBy(closed::barrier).hasMessageContaining("is closed");
                }
                for (var open : List.of(world, sibling, parent)) {
                  assertThat(open.allReduce(1L, ReduceOp.SUM)).isEqualTo(2);
                }
              }
            });
  }

  @Test
  void ranksWithDifferentSettingsAreToldSo() {
    LocalRanks job = LocalRanks.of(2).withEach((config, rank) -> config.reproducible(rank == 1));
    assertThatThrownBy(() -> job.run(world -> world.barrier()))
        .isInstanceOf(IllegalArgumentException.class)
        .hasMessageContainingAll("WEFT_REPRODUCIBLE=0", "rank 1 has", "WEFT_REPRODUCIBLE=1");
  }
}
