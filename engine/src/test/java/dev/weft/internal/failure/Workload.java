package dev.weft.internal.failure;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Random;
import java.util.function.IntUnaryOperator;

/** A seeded series of calls, the same on every rank, in which every result is checked. */
final class Workload {
  private static final int[] COUNTS = {1, 7, 1_000, 20_000, 150_000};
  private static final int LARGEST = 150_000;

  private final Group group;
  private final Random random;
  private final MemorySegment input;
  private final MemorySegment output;
  private int salt;

  Workload(Group group, long seed, Arena arena) {
    this.group = group;
    random = new Random(seed);
    input = arena.allocate(JAVA_INT, LARGEST);
    output = arena.allocate(JAVA_INT, LARGEST);
  }

  /** Makes one call, and throws {@link AssertionError} if it returns a wrong result. */
  void step() {
    int size = group.size();
    int rank = group.rank();
    int block = Math.max(1, COUNTS[random.nextInt(COUNTS.length)] / size);
    int count = block * size;
    int root = random.nextInt(size);
    salt = random.nextInt();
    MemorySegment in = input.asSlice(0, 4L * count);
    MemorySegment out = output.asSlice(0, 4L * count);
    for (int i = 0; i < count; i++) {
      in.setAtIndex(JAVA_INT, i, value(rank, i));
    }
    switch (random.nextInt(8)) {
      case 0 -> group.barrier();
      case 1 -> {
        group.allReduceAsync(in, out, DType.I32, ReduceOp.SUM).await();
        check("allReduceAsync", out, this::sum);
      }
      case 2 -> {
        group.broadcast(in, root);
        check("broadcast", in, i -> value(root, i));
      }
      case 3 -> {
        group.allGather(in.asSlice(0, 4L * block), out);
        check("allGather", out, i -> value(i / block, i % block));
      }
      case 4 -> {
        group.reduceScatter(in, out.asSlice(0, 4L * block), DType.I32, ReduceOp.SUM);
        check("reduceScatter", out.asSlice(0, 4L * block), i -> sum((rank * block) + i));
      }
      case 5 -> {
        int source = (rank + size - 1) % size;
        group.sendRecv(in, (rank + 1) % size, out, source);
        check("sendRecv", out, i -> value(source, i));
      }
      default -> {
        group.allReduce(in, DType.I32, ReduceOp.SUM);
        check("allReduce", in, this::sum);
      }
    }
  }

  private int value(int rank, int index) {
    return (salt + index) * (rank + 1);
  }

  private int sum(int index) {
    return (salt + index) * (group.size() * (group.size() + 1) / 2);
  }

  private void check(String call, MemorySegment result, IntUnaryOperator expected) {
    for (int i = 0; i < result.byteSize() / 4; i++) {
      if (result.getAtIndex(JAVA_INT, i) != expected.applyAsInt(i)) {
        throw new AssertionError(call + " returned a wrong element " + i + " in " + group);
      }
    }
  }
}
