package dev.weft.internal.scaling;

import static java.lang.foreign.MemorySegment.NULL;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.Operation;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;

/**
 * A collective to count.
 *
 * @param bytes the length of its larger buffer, which is raised to 8 for each block
 * @param inArena whether its buffers are in an arena
 */
public record Call(Operation operation, long bytes, boolean inArena) {
  /** The length of the larger buffer in a group of this size. */
  long length(int size) {
    return switch (operation) {
      case BARRIER -> 0;
      case ALL_REDUCE, REDUCE, BROADCAST -> bytes;
      default -> block(size) * size;
    };
  }

  /** The call as one rank makes it, on the starts of two buffers. */
  public CallArguments arguments(int rank, int size, MemorySegment first, MemorySegment second) {
    MemorySegment in = first.asSlice(0, length(size));
    MemorySegment out = second.asSlice(0, length(size));
    MemorySegment own = second.asSlice(0, block(size));
    long[] blocks = new long[size];
    Arrays.fill(blocks, block(size));
    boolean isRoot = rank == 0;
    CallArguments call = new CallArguments();
    return switch (operation) {
      case ALL_REDUCE -> sum(call.of(operation, in, in));
      case REDUCE -> sum(call.of(operation, in, isRoot ? out : NULL)).rootedAt(0);
      case REDUCE_SCATTER -> sum(call.of(operation, in, own));
      case BROADCAST -> call.of(operation, isRoot ? in : NULL, isRoot ? NULL : in).rootedAt(0);
      case ALL_GATHER -> call.of(operation, own, in);
      case GATHER -> call.of(operation, own, isRoot ? in : NULL).rootedAt(0);
      case SCATTER -> call.of(operation, isRoot ? in : NULL, own).rootedAt(0);
      case ALL_TO_ALL_UNEVEN ->
          call.of(operation, in, out).withInCounts(blocks).withOutCounts(blocks);
      default -> call.of(operation, in, out);
    };
  }

  private long block(int size) {
    return Math.max(Long.BYTES, bytes / size);
  }

  private static CallArguments sum(CallArguments call) {
    return call.reducing(DType.F32, ReduceOp.SUM);
  }
}
