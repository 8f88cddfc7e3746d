package dev.weft.internal.group;

import static dev.weft.internal.call.Operation.ALL_GATHER;
import static dev.weft.internal.call.Operation.ALL_GATHER_UNEVEN;
import static dev.weft.internal.call.Operation.ALL_REDUCE;
import static dev.weft.internal.call.Operation.ALL_TO_ALL;
import static dev.weft.internal.call.Operation.ALL_TO_ALL_UNEVEN;
import static dev.weft.internal.call.Operation.BARRIER;
import static dev.weft.internal.call.Operation.BROADCAST;
import static dev.weft.internal.call.Operation.GATHER;
import static dev.weft.internal.call.Operation.RECV;
import static dev.weft.internal.call.Operation.REDUCE;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER_UNEVEN;
import static dev.weft.internal.call.Operation.SCATTER;
import static dev.weft.internal.call.Operation.SEND;
import static dev.weft.internal.call.Operation.SEND_RECV;
import static java.lang.foreign.MemorySegment.NULL;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.internal.call.BufferChecks;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallBuffers;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A group's asynchronous calls. They copy lists and arrays, which the caller may reuse at once. */
abstract class AsyncCalls extends BlockingCalls {
  AsyncCalls(GroupContext context) {
    super(context);
  }

  @Override
  public Work barrierAsync() {
    try {
      return submit(new CallArguments().of(BARRIER, NULL, NULL));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(MemorySegment data, DType type, ReduceOp op) {
    try {
      checks.allReduce(data, type, op);
      return submit(new CallArguments().of(ALL_REDUCE, data, data).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.allReduce(in, out, type, op);
      return submit(new CallArguments().of(ALL_REDUCE, in, out).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(List<MemorySegment> bucket, DType type, ReduceOp op) {
    try {
      checks.allReduce(bucket, type, op);
      return submit(new CallArguments().ofBucket(List.copyOf(bucket)).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work reduceScatterAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, type, op);
      return submit(new CallArguments().of(REDUCE_SCATTER, in, out).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work reduceScatterAsync(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, counts, type, op);
      return submit(
          new CallArguments()
              .of(REDUCE_SCATTER_UNEVEN, in, out)
              .withInCounts(counts.clone())
              .reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out) {
    try {
      checks.allGather(in, out);
      return submit(new CallArguments().of(ALL_GATHER, in, out));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts) {
    try {
      checks.allGather(in, out, byteCounts);
      return submit(
          new CallArguments().of(ALL_GATHER_UNEVEN, in, out).withOutCounts(byteCounts.clone()));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work broadcastAsync(MemorySegment data, int root) {
    try {
      checks.broadcast(data, root);
      return submit(
          new CallArguments()
              .of(BROADCAST, onRoot(data, root), offRoot(data, root))
              .rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work reduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    try {
      checks.reduce(in, out, type, op, root);
      return submit(
          new CallArguments().of(REDUCE, in, onRoot(out, root)).reducing(type, op).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work gatherAsync(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.gather(in, out, root);
      return submit(new CallArguments().of(GATHER, in, onRoot(out, root)).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work scatterAsync(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.scatter(in, out, root);
      return submit(new CallArguments().of(SCATTER, onRoot(in, root), out).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allToAllAsync(MemorySegment in, MemorySegment out) {
    try {
      checks.allToAll(in, out);
      return submit(new CallArguments().of(ALL_TO_ALL, in, out));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work allToAllAsync(
      MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    try {
      checks.allToAll(in, sendBytes, out, recvBytes);
      return submit(
          new CallArguments()
              .of(ALL_TO_ALL_UNEVEN, in, out)
              .withInCounts(sendBytes.clone())
              .withOutCounts(recvBytes.clone()));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work sendAsync(MemorySegment data, int peer) {
    try {
      checks.send(data, peer);
      return submit(new CallArguments().of(SEND, data, NULL).to(peer));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work recvAsync(MemorySegment data, int peer) {
    try {
      checks.recv(data, peer);
      return submit(new CallArguments().of(RECV, NULL, data).from(peer));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public Work sendRecvAsync(MemorySegment in, int destination, MemorySegment out, int source) {
    try {
      checks.sendRecv(in, destination, out, source);
      return submit(new CallArguments().of(SEND_RECV, in, out).to(destination).from(source));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  private Work submit(CallArguments call) {
    BufferChecks.unconfined(call.in());
    BufferChecks.unconfined(call.out());
    for (int i = 0; i < call.bucket().size(); i++) {
      BufferChecks.unconfined(call.bucket().get(i));
    }
    if (context.health.raised()) {
      throw context.health.refusal(CallBuffers.areInPlace(call));
    }
    return call.operation().isPointToPoint() ? messages.submit(call) : collectives.submit(call);
  }
}
