package dev.weft.internal.transport.verbs;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Arrays;
import java.util.function.IntUnaryOperator;

/** Checked collectives on distinct integers. It needs no test library, so a guest can run it. */
final class Workload {
  private final Group world;
  private final Arena arena;
  private final boolean inArena;
  private final int rank;
  private final int size;

  Workload(Group world, Arena arena, boolean inArena) {
    this.world = world;
    this.arena = arena;
    this.inArena = inArena;
    rank = world.rank();
    size = world.size();
  }

  static void check(boolean holds, String claim) {
    if (!holds) {
      throw new AssertionError("expected that " + claim);
    }
  }

  /** Runs each collective with blocks of {@code count} integers. */
  void everyCollective(int count) {
    allReduce(count * size + 1);
    allGather(count);
    reduceScatter(count);
    broadcast(count);
    allToAll(count);
    passAround(count, 1);
    passAround(count, size - 1);
    world.barrier();
  }

  void allReduce(int count) {
    MemorySegment data = buffer(count, i -> value(rank, i));
    world.allReduce(data, DType.I32, ReduceOp.SUM);
    expect("all-reduce", data, this::sum);
  }

  void allGather(int count) {
    MemorySegment out = empty(count * size);
    world.allGather(buffer(count, i -> value(rank, i)), out);
    expect("all-gather", out, i -> value(i / count, i % count));
  }

  void reduceScatter(int count) {
    MemorySegment out = empty(count);
    world.reduceScatter(buffer(count * size, i -> value(rank, i)), out, DType.I32, ReduceOp.SUM);
    expect("reduce-scatter", out, i -> sum(rank * count + i));
  }

  void broadcast(int count) {
    MemorySegment data = buffer(count, i -> value(rank, i));
    world.broadcast(data, size - 1);
    expect("broadcast", data, i -> value(size - 1, i));
  }

  void passAround(int count, int step) {
    int source = (rank + size - step) % size;
    MemorySegment out = empty(count);
    world.sendRecv(buffer(count, i -> value(rank, i)), (rank + step) % size, out, source);
    expect("send and receive", out, i -> value(source, i));
  }

  private void allToAll(int count) {
    MemorySegment out = empty(count * size);
    world.allToAll(buffer(count * size, i -> value(rank, i)), out);
    expect("all-to-all", out, i -> value(i / count, rank * count + i % count));
  }

  private static int value(int rank, int index) {
    return (index + 1) * 0x9E3779B1 + rank * (index | 1);
  }

  private int sum(int index) {
    int sum = 0;
    for (int other = 0; other < size; other++) {
      sum += value(other, index);
    }
    return sum;
  }

  private MemorySegment empty(int count) {
    return inArena
        ? arena.allocate(ValueLayout.JAVA_INT, count)
        : MemorySegment.ofArray(new int[count]);
  }

  private MemorySegment buffer(int count, IntUnaryOperator content) {
    return empty(count).copyFrom(array(count, content));
  }

  private static MemorySegment array(int count, IntUnaryOperator content) {
    int[] values = new int[count];
    Arrays.setAll(values, content);
    return MemorySegment.ofArray(values);
  }

  private void expect(String call, MemorySegment result, IntUnaryOperator content) {
    long wrong = result.mismatch(array((int) (result.byteSize() / Integer.BYTES), content));
    check(wrong < 0, call + " of " + result.byteSize() + " bytes is right at byte " + wrong);
  }
}
