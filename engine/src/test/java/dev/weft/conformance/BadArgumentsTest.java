package dev.weft.conformance;

import static dev.weft.DType.F32;
import static dev.weft.ReduceOp.SUM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BadArgumentsTest {
  /** Only one rank makes the bad calls, so anything that they sent or counted would show. */
  @ParameterizedTest
  @EnumSource(names = {"SHM", "TCP"})
  void areRefusedAndLeaveTheGroupUsable(Wiring wiring) {
    wiring
        .ranks(2)
        .run(
            world -> {
              if (world.rank() == 1) {
                buffers(world);
                lengthsAndOverlaps(world);
                ranksAndOperators(world);
                buckets(world);
                views(world);
              }
              new Conformance(world, Conformance.Effort.SMOKE).run();
            });
  }

  private static void buffers(Group world) {
    MemorySegment good = memory(16);
    MemorySegment closed;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment confined = arena.allocate(16);
      refused("confined", () -> world.allReduceAsync(confined, F32, SUM));
      refused("confined", () -> world.allReduceAsync(List.of(good, confined), F32, SUM));
      refused("confined", () -> world.recvAsync(confined, 0));
      CompletableFuture.runAsync(
              () -> refused("another thread", () -> world.allReduce(confined, F32, SUM)),
              task -> new Thread(task).start())
          .join();
      closed = confined;
    }
    refused("closed", () -> world.allReduce(closed, F32, SUM));
    refused("closed", () -> world.send(closed, 0));
    refused("null", () -> world.allGather(null, good));
    refused("null", () -> world.allReduce(Arrays.asList(good, null), F32, SUM));
    refused("null", () -> world.allReduce((float[]) null, SUM));
    refused("null", () -> world.allGatherBytes(null));
    refused("null", () -> world.broadcastBytes(null, 1));
    refused("null", () -> world.sendBytes(null, 0));
    refused("read-only", () -> world.allReduce(good.asReadOnly(), F32, SUM));
    refused("read-only", () -> world.broadcast(good.asReadOnly(), 0));
    refused("read-only", () -> world.recv(good.asReadOnly(), 0));
  }

  private static void lengthsAndOverlaps(Group world) {
    MemorySegment whole = memory(32);
    MemorySegment first = whole.asSlice(0, 16);
    MemorySegment middle = whole.asSlice(8, 16);
    MemorySegment heap = MemorySegment.ofArray(new float[8]);
    refused("whole number", () -> world.allReduce(memory(6), F32, SUM));
    refused("must have 32", () -> world.allReduce(whole, memory(16), F32, SUM));
    refused("must have 32", () -> world.allGather(first, memory(31)));
    refused("must have 32", () -> world.scatter(memory(48), first, 1));
    refused("equal blocks", () -> world.allToAll(memory(5), memory(5)));
    refused("one entry", () -> world.allGather(first, memory(32), new long[] {16}));
    refused("-16", () -> world.allGather(first, memory(32), new long[] {-16, 16}));
    refused(
        "counts[0]",
        () -> world.reduceScatter(whole, memory(16), new long[] {1L << 62, 4}, F32, SUM));
    refused("overlap", () -> world.allReduce(first, middle, F32, SUM));
    refused("overlap", () -> world.allReduce(heap.asSlice(0, 16), heap.asSlice(4, 16), F32, SUM));
    refused("overlap", () -> world.allReduce(List.of(first, middle), F32, SUM));
    refused("overlap", () -> world.allGather(first, whole));
    refused("overlap", () -> world.reduceScatter(whole, first, F32, SUM));
    refused("overlap", () -> world.allToAll(whole, whole));
    refused("overlap", () -> world.sendRecv(first, 0, middle, 0));
  }

  private static void buckets(Group world) {
    MemorySegment whole = memory(32);
    List<MemorySegment> blocks = List.of(memory(8), memory(16));
    List<MemorySegment> wholes = List.of(memory(16), whole);
    refused("out is null", () -> world.allGather(blocks, null));
    refused("in has 2 buffers, but out has 1", () -> world.allGather(blocks, List.of(whole)));
    refused(
        "entry 0 of the bucket, out has 32 bytes, but must have 16",
        () -> world.allGather(blocks, wholes.reversed()));
    refused(
        "entry 1 of the bucket, out is read-only",
        () -> world.reduceScatter(wholes, List.of(memory(8), memory(16).asReadOnly()), F32, SUM));
    refused(
        "whole number",
        () -> world.reduceScatter(List.of(memory(12)), List.of(memory(6)), F32, SUM));
    refused(
        "must start at byte 16",
        () -> world.reduceScatter(wholes, List.of(memory(8), whole.asSlice(0, 16)), F32, SUM));
    refused(
        "entries 0 and 1 of the bucket overlap",
        () -> world.allGather(List.of(whole.asSlice(0, 8), memory(16)), wholes));
    refused("overlap", () -> world.broadcast(List.of(whole, whole), 1));
    refused("read-only", () -> world.broadcast(List.of(whole.asReadOnly()), 0));
    refused("0 to 1", () -> world.broadcast(blocks, 2));
    try (Arena arena = Arena.ofConfined()) {
      refused("confined", () -> world.allGatherAsync(blocks, List.of(arena.allocate(16), whole)));
    }
  }

  private static void views(Group world) {
    refused("null", () -> world.labelled(null));
    refused("null", () -> world.withTimeout(null));
    refused("FOREVER", () -> world.withTimeout(Duration.ZERO));
    refused("positive", () -> world.withTimeout(Duration.ofSeconds(-1)));
  }

  private static void ranksAndOperators(Group world) {
    MemorySegment data = memory(16);
    refused("0 to 1", () -> world.broadcast(data, 2));
    refused("0 to 1", () -> world.reduce(data, data, F32, SUM, -1));
    refused("0 to 1", () -> world.recvBytes(7));
    refused("this rank", () -> world.send(data, 1));
    refused("color", () -> world.split(-2, 0));
    refused("AVG", () -> world.allReduce(1L, ReduceOp.AVG));
    int undefined = 0;
    for (DType type : DType.values()) {
      for (ReduceOp op : ReduceOp.values()) {
        if (!type.supports(op)) {
          refused(op + " is not defined", () -> world.allReduce(data, type, op));
          undefined++;
        }
      }
    }
    assertThat(undefined)
        .as("AVG on nine types, bitwise operators on six, and six on COMPLEX64")
        .isEqualTo(9 + 3 * 6 + 6);
  }

  private static MemorySegment memory(int bytes) {
    return Arena.ofAuto().allocate(bytes);
  }

  private static void refused(String words, Runnable call) {
    assertThatIllegalArgumentException().isThrownBy(call::run).withMessageContaining(words);
  }
}
