package dev.weft.cli.perf;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.ReduceOp;
import java.lang.foreign.MemorySegment;

/**
 * One collective with its arguments ready. As in nccl-tests, successive calls move through the
 * buffers, so that small sizes do not reuse the same cache lines.
 */
final class PreparedCall {
  private static final int MOST_POSITIONS = 1024;
  private static final int CACHE_LINE = 64;

  private final Group group;
  private final BufferPlan buffers;
  private final DType type;
  private final ReduceOp op;
  private final long[] counts;
  private final long[] byteCounts;
  private final MemorySegment[] inputs;
  private final MemorySegment[] outputs;
  private int position;

  /** The call is in place if {@code send} and {@code receive} are one segment. */
  PreparedCall(
      Group group,
      BufferPlan buffers,
      DType type,
      ReduceOp op,
      MemorySegment send,
      MemorySegment receive) {
    this.group = group;
    this.buffers = buffers;
    this.type = type;
    this.op = op;
    int width = type.byteSize();
    counts = buffers.blocks(1);
    byteCounts = buffers.blocks(width);
    boolean inPlace = send.equals(receive);
    long inStart = inPlace ? buffers.inPlaceInput() * width : 0;
    long outStart = inPlace ? buffers.inPlaceOutput() * width : 0;
    long stride = Math.max(1, Math.ceilDiv(buffers.total * width, CACHE_LINE)) * CACHE_LINE;
    int positions = Math.clamp(send.byteSize() / stride, 1, MOST_POSITIONS);
    inputs = new MemorySegment[positions];
    outputs = new MemorySegment[positions];
    for (int i = 0; i < positions; i++) {
      inputs[i] = send.asSlice(i * stride + inStart, buffers.inLength() * width);
      outputs[i] = receive.asSlice(i * stride + outStart, buffers.outLength() * width);
    }
  }

  MemorySegment nextInput() {
    return inputs[position];
  }

  MemorySegment nextOutput() {
    return outputs[position];
  }

  void call() {
    MemorySegment in = inputs[position];
    MemorySegment out = outputs[position];
    position = position + 1 == inputs.length ? 0 : position + 1;
    int rank = group.rank();
    int ranks = group.size();
    switch (buffers.collective) {
      case ALL_REDUCE -> group.allReduce(in, out, type, op);
      case REDUCE_SCATTER -> group.reduceScatter(in, out, type, op);
      case ALL_GATHER -> group.allGather(in, out);
      case BROADCAST -> group.broadcast(rank == buffers.root ? in : out, buffers.root);
      case REDUCE -> group.reduce(in, out, type, op, buffers.root);
      case GATHER -> group.gather(in, out, buffers.root);
      case SCATTER -> group.scatter(in, out, buffers.root);
      case ALL_TO_ALL -> group.allToAll(in, out);
      case REDUCE_SCATTER_V -> group.reduceScatter(in, out, counts, type, op);
      case ALL_GATHER_V -> group.allGather(in, out, byteCounts);
      case ALL_TO_ALL_V -> group.allToAll(in, byteCounts, out, byteCounts);
      case SEND_RECV -> group.sendRecv(in, (rank + 1) % ranks, out, (rank + ranks - 1) % ranks);
      case BARRIER -> group.barrier();
    }
  }
}
