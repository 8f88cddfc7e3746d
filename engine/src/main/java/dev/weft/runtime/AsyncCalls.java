package dev.weft.runtime;

import static dev.weft.recorder.Operation.ALL_GATHER;
import static dev.weft.recorder.Operation.ALL_GATHER_UNEVEN;
import static dev.weft.recorder.Operation.ALL_REDUCE;
import static dev.weft.recorder.Operation.ALL_TO_ALL;
import static dev.weft.recorder.Operation.ALL_TO_ALL_UNEVEN;
import static dev.weft.recorder.Operation.BARRIER;
import static dev.weft.recorder.Operation.BROADCAST;
import static dev.weft.recorder.Operation.GATHER;
import static dev.weft.recorder.Operation.RECV;
import static dev.weft.recorder.Operation.REDUCE;
import static dev.weft.recorder.Operation.REDUCE_SCATTER;
import static dev.weft.recorder.Operation.REDUCE_SCATTER_UNEVEN;
import static dev.weft.recorder.Operation.SCATTER;
import static dev.weft.recorder.Operation.SEND;
import static dev.weft.recorder.Operation.SEND_RECV;
import static java.lang.foreign.MemorySegment.NULL;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.collective.Call;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** A group's asynchronous calls. They copy lists and arrays, which the caller may reuse at once. */
abstract class AsyncCalls extends BlockingCalls {
  AsyncCalls(GroupCore core) {
    super(core);
  }

  @Override
  public Work barrierAsync() {
    try {
      return submit(new Call().of(BARRIER, NULL, NULL));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(MemorySegment data, DType type, ReduceOp op) {
    try {
      checks.allReduce(data, type, op);
      return submit(new Call().of(ALL_REDUCE, data, data).reducing(type, op));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.allReduce(in, out, type, op);
      return submit(new Call().of(ALL_REDUCE, in, out).reducing(type, op));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allReduceAsync(List<MemorySegment> bucket, DType type, ReduceOp op) {
    try {
      checks.allReduce(bucket, type, op);
      return submit(new Call().ofBucket(List.copyOf(bucket)).reducing(type, op));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work reduceScatterAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, type, op);
      return submit(new Call().of(REDUCE_SCATTER, in, out).reducing(type, op));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work reduceScatterAsync(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, counts, type, op);
      return submit(
          new Call()
              .of(REDUCE_SCATTER_UNEVEN, in, out)
              .withInCounts(counts.clone())
              .reducing(type, op));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out) {
    try {
      checks.allGather(in, out);
      return submit(new Call().of(ALL_GATHER, in, out));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts) {
    try {
      checks.allGather(in, out, byteCounts);
      return submit(new Call().of(ALL_GATHER_UNEVEN, in, out).withOutCounts(byteCounts.clone()));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work broadcastAsync(MemorySegment data, int root) {
    try {
      checks.broadcast(data, root);
      return submit(
          new Call().of(BROADCAST, onRoot(data, root), offRoot(data, root)).rootedAt(root));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work reduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    try {
      checks.reduce(in, out, type, op, root);
      return submit(new Call().of(REDUCE, in, onRoot(out, root)).reducing(type, op).rootedAt(root));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work gatherAsync(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.gather(in, out, root);
      return submit(new Call().of(GATHER, in, onRoot(out, root)).rootedAt(root));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work scatterAsync(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.scatter(in, out, root);
      return submit(new Call().of(SCATTER, onRoot(in, root), out).rootedAt(root));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allToAllAsync(MemorySegment in, MemorySegment out) {
    try {
      checks.allToAll(in, out);
      return submit(new Call().of(ALL_TO_ALL, in, out));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work allToAllAsync(
      MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    try {
      checks.allToAll(in, sendBytes, out, recvBytes);
      return submit(
          new Call()
              .of(ALL_TO_ALL_UNEVEN, in, out)
              .withInCounts(sendBytes.clone())
              .withOutCounts(recvBytes.clone()));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work sendAsync(MemorySegment data, int peer) {
    try {
      checks.send(data, peer);
      return submit(new Call().of(SEND, data, NULL).to(peer));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work recvAsync(MemorySegment data, int peer) {
    try {
      checks.recv(data, peer);
      return submit(new Call().of(RECV, NULL, data).from(peer));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  @Override
  public Work sendRecvAsync(MemorySegment in, int destination, MemorySegment out, int source) {
    try {
      checks.sendRecv(in, destination, out, source);
      return submit(new Call().of(SEND_RECV, in, out).to(destination).from(source));
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  private Work submit(Call call) {
    Buffers.unconfined(call.in());
    Buffers.unconfined(call.out());
    for (int i = 0; i < call.bucket().size(); i++) {
      Buffers.unconfined(call.bucket().get(i));
    }
    if (core.watch.raised()) {
      throw core.watch.refusal(CallBuffers.areInPlace(call));
    }
    return call.operation().isPointToPoint() ? messages.submit(call) : collectives.submit(call);
  }
}
