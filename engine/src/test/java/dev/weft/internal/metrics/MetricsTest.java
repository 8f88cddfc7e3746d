package dev.weft.internal.metrics;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.CallMismatchException;
import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.Metrics.Calls;
import dev.weft.Metrics.Traffic;
import dev.weft.PeerLostException;
import dev.weft.Work;
import dev.weft.testing.LocalRanks;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MetricsTest {
  private static final int LARGE = 3 << 20;

  @Test
  void everyFormOfACallCountsUnderItsOperationHoweverLittleTheRecorderKeeps() {
    LocalRanks.of(2)
        .with(config -> config.set("WEFT_TRACE_ENTRIES", "1"))
        .run(
            world -> {
              int peer = 1 - world.rank();
              world.allReduce(bytes(8), F32, SUM);
              world.allReduce(1L, SUM);
              world.allReduceAsync(bytes(4000), F32, SUM).await();
              world.allReduce(List.of(bytes(40), bytes(400)), F32, SUM);
              world.allGather(bytes(10), bytes(20));
              world.allGather(bytes(1 + world.rank()), bytes(3), new long[] {1, 2});
              Work sent = world.sendAsync(bytes(7), peer);
              world.recv(bytes(7), peer);
              sent.await();
              world.barrier();
              assertThatThrownBy(() -> world.allReduce(bytes(3), F32, SUM))
                  .isInstanceOf(IllegalArgumentException.class);

              Metrics metrics = world.metrics();
              assertCalls(metrics, "all_reduce", 4, 0, 4456);
              assertCalls(metrics, "all_gather", 2, 0, 23);
              assertCalls(metrics, "send", 1, 0, 7);
              assertCalls(metrics, "recv", 1, 0, 7);
              assertCalls(metrics, "barrier", 1, 0, 0);
              assertThat(metrics.operations().get("all_reduce").time()).isPositive();
              assertThat(String.join(" ", metrics.operations().keySet()))
                  .isEqualTo(
                      "all_gather all_reduce all_to_all barrier broadcast gather recv reduce"
                          + " reduce_scatter scatter send send_recv split");
            });
  }

  /** The excess is for the few words in which ranks say where their buffers lie. */
  @ParameterizedTest
  @CsvSource({"shm, true", "shm, false", "tcp, false"})
  void anAllReduceMovesTheSameBytesOnEveryPath(String transport, boolean shared) {
    List<Metrics> all =
        LocalRanks.of(3)
            .with(config -> config.transport(transport))
            .call(
                world -> {
                  try (Arena arena = shared ? world.newArena() : Arena.ofConfined()) {
                    world.allReduce(arena.allocate(LARGE), F32, SUM);
                  }
                  return world.metrics();
                });
    assertBothEndsAgree(all);
    for (Metrics metrics : all) {
      assertThat(metrics.transports()).containsOnlyKeys(transport);
      assertThat(metrics.transports().get(transport).sentBytes() - LARGE * 4L / 3)
          .isBetween(0L, 1024L);
    }
  }

  @Test
  void aBroadcastInArenasCountsFromTheRoot() {
    List<Metrics> all =
        LocalRanks.of(3)
            .call(
                world -> {
                  try (Arena arena = world.newArena()) {
                    world.broadcast(arena.allocate(LARGE), 1);
                  }
                  return world.metrics();
                });
    assertBothEndsAgree(all);
    assertThat(all.get(0).peers().get(1).receivedBytes() - LARGE).isBetween(0L, 1024L);
    assertThat(all.get(0).peers().get(2).receivedBytes()).isLessThan(1024);
  }

  @Test
  void subgroupsCountUnderWorldRanksAndOutliveTheirClose() {
    LocalRanks.of(3)
        .withEach((config, rank) -> config.set("WEFT_HOST_ID", rank == 0 ? "a" : "b"))
        .run(
            world -> {
              Group reversed = world.split(0, -world.rank());
              Metrics before = world.metrics();
              if (reversed.rank() == 0) {
                reversed.send(bytes(1000), 2);
              } else if (reversed.rank() == 2) {
                reversed.recv(bytes(1000), 0);
              }
              Metrics after = reversed.metrics();
              reversed.close();
              assertThat(world.metrics()).isEqualTo(after);
              world.barrier();
              Metrics last = world.metrics();
              world.close();
              assertThat(reversed.metrics()).isEqualTo(last);

              assertThat(after.worldRank()).isEqualTo(world.rank());
              if (world.rank() == 2) {
                assertThat(after.peers().get(0).sentBytes() - before.peers().get(0).sentBytes())
                    .isEqualTo(1000);
                assertThat(after.peers().get(0).transport()).isEqualTo("tcp");
                assertThat(after.peers().get(1)).isEqualTo(before.peers().get(1));
                assertThat(after.transports()).containsOnlyKeys("shm", "tcp");
              }
            });
  }

  @Test
  void countsGoOnThroughAFailureAndAShrink() {
    LocalRanks.of(3)
        .run(
            world -> {
              if (world.rank() == 1) {
                world.close();
                return;
              }
              assertThatThrownBy(world::barrier).isInstanceOf(PeerLostException.class);
              assertThatThrownBy(() -> world.barrierAsync().await())
                  .isInstanceOf(PeerLostException.class);
              try (Group survivors = world.shrink()) {
                world.close();
                survivors.barrier();
                Metrics metrics = survivors.metrics();
                assertCalls(metrics, "barrier", 1, 2, 0);
                assertThat(metrics.failures())
                    .containsExactly(
                        entry("aborted", 0L),
                        entry("mismatch", 0L),
                        entry("peer_lost", 1L),
                        entry("timeout", 0L));
                assertThat(metrics.peers().get(2 - world.rank()).receivedMessages()).isPositive();
              }
            });
  }

  @Test
  void aFailedCallCountsNoBytes() {
    LocalRanks.of(2)
        .run(
            world -> {
              assertThatThrownBy(() -> world.allReduce(bytes(8 + 8 * world.rank()), F32, SUM))
                  .isInstanceOf(CallMismatchException.class);
              assertCalls(world.metrics(), "all_reduce", 0, 1, 0);
              assertThat(world.metrics().failures()).containsEntry("mismatch", 1L);
            });
  }

  @ParameterizedTest
  @ValueSource(strings = {"shm", "tcp"})
  void aWaitInProgressIsChargedToTheLatePeer(String transport) {
    Duration seen = Duration.ofMillis(50);
    CountDownLatch noticed = new CountDownLatch(1);
    LocalRanks.of(3)
        .with(config -> config.transport(transport))
        .run(
            world -> {
              if (world.rank() == 0) {
                Work work = world.recvAsync(bytes(8), 2);
                while (world.metrics().peers().get(2).waiting().compareTo(seen) < 0) {
                  Thread.sleep(5);
                }
                Metrics metrics = world.metrics();
                noticed.countDown();
                work.await();
                assertThat(metrics.operations().get("recv").completed()).isZero();
                assertThat(metrics.operations().get("recv").waiting()).isGreaterThanOrEqualTo(seen);
                assertThat(metrics.peers().get(1).waiting()).isZero();
                Calls calls = world.metrics().operations().get("recv");
                assertThat(calls.time()).isGreaterThanOrEqualTo(calls.waiting());
              } else if (world.rank() == 2) {
                noticed.await();
                world.send(bytes(8), 0);
              }
            });
  }

  @Test
  void countsNeverFallWhileGroupsComeAndGo() {
    LocalRanks.of(2)
        .run(
            world -> {
              CompletableFuture<Void> calls =
                  CompletableFuture.runAsync(
                      () -> {
                        for (int i = 0; i < 20; i++) {
                          try (Group subgroup = world.split(0, 0)) {
                            subgroup.allReduce(bytes(8), F32, SUM);
                          }
                        }
                      },
                      task -> Thread.ofPlatform().start(task));
              for (long last = 0; !calls.isDone(); Thread.yield()) {
                long now = world.metrics().operations().get("all_reduce").completed();
                assertThat(now).isBetween(last, 20L);
                last = now;
              }
              calls.get();
              assertCalls(world.metrics(), "all_reduce", 20, 0, 160);
            });
  }

  private static void assertCalls(
      Metrics metrics, String operation, long completed, long failed, long bytes) {
    assertThat(metrics.operations().get(operation))
        .as(operation)
        .extracting(Calls::completed, Calls::failed, Calls::bytes)
        .containsExactly(completed, failed, bytes);
  }

  private static void assertBothEndsAgree(List<Metrics> all) {
    for (Metrics sender : all) {
      for (Map.Entry<Integer, Traffic> to : sender.peers().entrySet()) {
        Traffic from = all.get(to.getKey()).peers().get(sender.worldRank());
        assertThat(from.receivedBytes()).isEqualTo(to.getValue().sentBytes());
        assertThat(from.receivedMessages()).isEqualTo(to.getValue().sentMessages());
      }
    }
  }

  private static MemorySegment bytes(int count) {
    return MemorySegment.ofArray(new byte[count]);
  }
}
