package dev.weft.jmh.compare;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;

/**
 * One rank's buffers and call for a task. Inputs repeat a tile of small whole numbers, and two
 * tiles take turns, so the result of the call before does not pass the check.
 */
final class Workload {
  private static final int PERIOD = 4093;
  private static final int ALL_RANKS = -1;
  private static final int PAGE = 4096;

  private enum Kind {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    ALL_TO_ALL,
    COPY
  }

  private final Group group;
  private final Kind kind;
  private final DType type;
  private final ReduceOp op;
  private final long block;
  private final MemorySegment in;
  private final MemorySegment out;
  private final MemorySegment[] tiles;
  private int phase;

  Workload(Group group, Task task, Arena arena) {
    this.group = group;
    kind = Kind.valueOf(task.collective().toUpperCase(Locale.ROOT).replace('-', '_'));
    type = DType.valueOf(task.type().toUpperCase(Locale.ROOT));
    op = ReduceOp.valueOf(task.op().toUpperCase(Locale.ROOT));
    block = task.bytes() / group.size();
    in = arena.allocate(kind == Kind.ALL_GATHER ? block : task.bytes(), PAGE);
    out =
        switch (kind) {
          case ALL_REDUCE, BROADCAST -> in;
          case REDUCE_SCATTER -> arena.allocate(block, PAGE);
          case ALL_GATHER, ALL_TO_ALL, COPY -> arena.allocate(task.bytes(), PAGE);
        };
    tiles = new MemorySegment[] {tile(group.rank(), 0), tile(group.rank(), 1)};
  }

  /** Rewrites the input, meets the other ranks, and returns the nanoseconds of one call. */
  long timedCall() {
    phase ^= 1;
    MemorySegment tile = tiles[phase];
    for (long at = 0; at < in.byteSize(); at += tile.byteSize()) {
      MemorySegment.copy(tile, 0, in, at, Math.min(tile.byteSize(), in.byteSize() - at));
    }
    group.barrier();
    long start = System.nanoTime();
    switch (kind) {
      case ALL_REDUCE -> group.allReduce(in, type, op);
      case ALL_GATHER -> group.allGather(in, out);
      case REDUCE_SCATTER -> group.reduceScatter(in, out, type, op);
      case BROADCAST -> group.broadcast(in, 0);
      case ALL_TO_ALL -> group.allToAll(in, out);
      case COPY -> out.copyFrom(in);
    }
    return System.nanoTime() - start;
  }

  /** Compares the last call's whole result, and counts the tiles that differ on any rank. */
  long check() {
    long own = group.rank() * block;
    long wrong =
        switch (kind) {
          case ALL_REDUCE -> differences(out, ALL_RANKS, 0);
          case ALL_GATHER -> differencesInBlocks(0);
          case REDUCE_SCATTER -> differences(out, ALL_RANKS, own);
          case BROADCAST -> differences(out, 0, 0);
          case ALL_TO_ALL -> differencesInBlocks(own);
          case COPY -> differences(out, group.rank(), 0);
        };
    return group.allReduce(wrong, ReduceOp.SUM);
  }

  private long differencesInBlocks(long sourceAt) {
    long wrong = 0;
    for (int source = 0; source < group.size(); source++) {
      wrong += differences(out.asSlice(source * block, block), source, sourceAt);
    }
    return wrong;
  }

  private long differences(MemorySegment found, int source, long sourceAt) {
    MemorySegment tile = tile(source, phase);
    long wrong = 0;
    for (long done = 0; done < found.byteSize(); ) {
      long start = (sourceAt + done) % tile.byteSize();
      long length = Math.min(tile.byteSize() - start, found.byteSize() - done);
      if (MemorySegment.mismatch(found, done, done + length, tile, start, start + length) >= 0) {
        wrong++;
      }
      done += length;
    }
    return wrong;
  }

  private MemorySegment tile(int source, int which) {
    MemorySegment tile = Arena.ofAuto().allocate((long) PERIOD * type.byteSize(), PAGE);
    for (int i = 0; i < PERIOD; i++) {
      float value = source == ALL_RANKS ? reduced(i, which) : input(source, i, which);
      switch (type) {
        case F32 -> tile.setAtIndex(JAVA_FLOAT, i, value);
        case F16 -> tile.setAtIndex(JAVA_SHORT, i, Float.floatToFloat16(value));
        case BF16 -> tile.setAtIndex(JAVA_SHORT, i, (short) (Float.floatToIntBits(value) >>> 16));
        default ->
            DType.convert(
                MemorySegment.ofArray(new float[] {value}), DType.F32, tile.asSlice(i, 1), type);
      }
    }
    return tile;
  }

  /** A whole number that the type holds exactly. */
  private float input(int rank, int i, int which) {
    return (i * (2 * rank + 1) + i / 16 + rank + 5 * which) % (type.byteSize() == 1 ? 8 : 16);
  }

  private float reduced(int i, int which) {
    float total = input(0, i, which);
    for (int rank = 1; rank < group.size(); rank++) {
      float next = input(rank, i, which);
      total =
          switch (op) {
            case PROD -> total * next;
            case MIN -> Math.min(total, next);
            case MAX -> Math.max(total, next);
            default -> total + next;
          };
    }
    return op == ReduceOp.AVG ? total / group.size() : total;
  }
}
