package dev.weft.internal.failure;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.internal.failure.Trial.Breach;
import dev.weft.internal.failure.Trial.Violation;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/**
 * A seeded series of calls, the same on every rank, in which every result is checked. A step
 * allocates nothing itself, so that an {@link OutOfMemoryError} from it is Weft's.
 */
final class Workload {
  private static final int[] COUNTS = {1, 7, 1_000, 20_000, 150_000};
  private static final int LARGEST = 150_000;
  private static final Call[] CALLS = Call.values();

  private enum Call {
    BARRIER,
    ALL_REDUCE,
    ALL_REDUCE_ASYNC,
    BUCKET,
    BUCKET_ASYNC,
    BROADCAST,
    ALL_GATHER,
    REDUCE_SCATTER,
    SEND_RECV,
    SEND_THEN_RECV,
    SEND_RECV_ASYNC,
    SPLIT
  }

  /** The buffers for one size of call. */
  private static final class Slices {
    final int block;
    final MemorySegment in;
    final MemorySegment out;
    final MemorySegment inBlock;
    final MemorySegment outBlock;
    final List<MemorySegment> bucket;

    Slices(MemorySegment input, MemorySegment output, int count, int size) {
      block = Math.max(1, count / size);
      in = input.asSlice(0, 4L * block * size);
      out = output.asSlice(0, in.byteSize());
      inBlock = in.asSlice(0, 4L * block);
      outBlock = out.asSlice(0, 4L * block);
      bucket = List.of(in.asSlice(4L * block), inBlock);
    }
  }

  private final Group group;
  private final int size;
  private final int rank;
  private final Random random;
  private final Slices[] slices;
  private int choices = CALLS.length - 1;
  private Call call = Call.BARRIER;
  private int salt;

  Workload(Group group, long seed, Arena arena) {
    this(group, seed, buffer(arena), buffer(arena));
  }

  Workload(Group group, long seed, MemorySegment input, MemorySegment output) {
    this.group = group;
    size = group.size();
    rank = group.rank();
    random = new Random(seed);
    slices =
        Arrays.stream(COUNTS)
            .mapToObj(count -> new Slices(input, output, count, size))
            .toArray(Slices[]::new);
  }

  static MemorySegment buffer(Arena arena) {
    return arena.allocate(JAVA_INT, LARGEST);
  }

  /** Adds steps that split the group, use the part and close it. */
  Workload withSplits() {
    choices = CALLS.length + 1;
    return this;
  }

  /** The kind of the latest step. */
  Enum<?> call() {
    return call;
  }

  /** Makes one call, and throws a {@link Violation} if it returns a wrong result. */
  void step() {
    Slices data = slices[random.nextInt(slices.length)];
    int root = random.nextInt(size);
    salt = random.nextInt();
    call = CALLS[Math.min(random.nextInt(choices), CALLS.length - 1)];
    for (int i = 0; i < data.block * size; i++) {
      data.in.setAtIndex(JAVA_INT, i, (salt + i) * (rank + 1));
    }
    int all = size * (size + 1) / 2;
    switch (call) {
      case BARRIER -> group.barrier();
      case ALL_REDUCE -> {
        group.allReduce(data.in, DType.I32, ReduceOp.SUM);
        check(data.in, 0, all);
      }
      case ALL_REDUCE_ASYNC -> {
        group.allReduceAsync(data.in, data.out, DType.I32, ReduceOp.SUM).await();
        check(data.out, 0, all);
      }
      case BUCKET -> {
        group.allReduce(data.bucket, DType.I32, ReduceOp.SUM);
        check(data.in, 0, all);
      }
      case BUCKET_ASYNC -> {
        group.allReduceAsync(data.bucket, DType.I32, ReduceOp.SUM).await();
        check(data.in, 0, all);
      }
      case BROADCAST -> {
        group.broadcast(data.in, root);
        check(data.in, 0, root + 1);
      }
      case ALL_GATHER -> {
        group.allGather(data.inBlock, data.out);
        for (int i = 0; i < data.block * size; i++) {
          check(data.out, i, i % data.block, (i / data.block) + 1);
        }
      }
      case REDUCE_SCATTER -> {
        group.reduceScatter(data.in, data.outBlock, DType.I32, ReduceOp.SUM);
        check(data.outBlock, rank * data.block, all);
      }
      case SEND_RECV, SEND_THEN_RECV, SEND_RECV_ASYNC -> passOn(data);
      case SPLIT -> reduceInPart(data, 1 + (root % 2));
    }
  }

  private void passOn(Slices data) {
    int next = (rank + 1) % size;
    int source = (rank + size - 1) % size;
    if (call == Call.SEND_RECV || size == 1) {
      group.sendRecv(data.in, next, data.out, source);
    } else if (call == Call.SEND_RECV_ASYNC) {
      Work receipt = group.recvAsync(data.out, source);
      group.sendAsync(data.in, next).await();
      receipt.await();
    } else if (rank == 0) {
      group.send(data.in, next);
      group.recv(data.out, source);
    } else {
      group.recv(data.out, source);
      group.send(data.in, next);
    }
    check(data.out, 0, source + 1);
  }

  private void reduceInPart(Slices data, int parts) {
    try (Group part = group.split(rank % parts, rank)) {
      part.allReduce(data.in, DType.I32, ReduceOp.SUM);
    }
    int factor = 0;
    for (int member = rank % parts; member < size; member += parts) {
      factor += member + 1;
    }
    check(data.in, 0, factor);
  }

  private void check(MemorySegment result, int first, int factor) {
    for (int i = 0; i < result.byteSize() / 4; i++) {
      check(result, i, first + i, factor);
    }
  }

  private void check(MemorySegment result, int index, int position, int factor) {
    if (result.getAtIndex(JAVA_INT, index) != (salt + position) * factor) {
      throw new Violation(Breach.WRONG_RESULT, call + ", element " + index + ", in " + group);
    }
  }
}
