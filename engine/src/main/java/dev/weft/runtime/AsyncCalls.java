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
    return submit(newCall().of(BARRIER, NULL, NULL));
  }

  @Override
  public Work allReduceAsync(MemorySegment data, DType type, ReduceOp op) {
    checks.allReduce(data, type, op);
    return submit(newCall().of(ALL_REDUCE, data, data).reducing(type, op));
  }

  @Override
  public Work allReduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    checks.allReduce(in, out, type, op);
    return submit(newCall().of(ALL_REDUCE, in, out).reducing(type, op));
  }

  @Override
  public Work allReduceAsync(List<MemorySegment> bucket, DType type, ReduceOp op) {
    checkBucket(bucket, type, op);
    return submit(newCall().ofBucket(copy(bucket)).reducing(type, op));
  }

  @Override
  public Work reduceScatterAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    checks.reduceScatter(in, out, type, op);
    return submit(newCall().of(REDUCE_SCATTER, in, out).reducing(type, op));
  }

  @Override
  public Work reduceScatterAsync(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    checks.reduceScatter(in, out, counts, type, op);
    return submit(
        newCall().of(REDUCE_SCATTER_UNEVEN, in, out).withInCounts(copy(counts)).reducing(type, op));
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out) {
    checks.allGather(in, out);
    return submit(newCall().of(ALL_GATHER, in, out));
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts) {
    checks.allGather(in, out, byteCounts);
    return submit(newCall().of(ALL_GATHER_UNEVEN, in, out).withOutCounts(copy(byteCounts)));
  }

  @Override
  public Work broadcastAsync(MemorySegment data, int root) {
    checks.broadcast(data, root);
    return submit(newCall().of(BROADCAST, onRoot(data, root), offRoot(data, root)).rootedAt(root));
  }

  @Override
  public Work reduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    checks.reduce(in, out, type, op, root);
    return submit(newCall().of(REDUCE, in, onRoot(out, root)).reducing(type, op).rootedAt(root));
  }

  @Override
  public Work gatherAsync(MemorySegment in, MemorySegment out, int root) {
    checks.gather(in, out, root);
    return submit(newCall().of(GATHER, in, onRoot(out, root)).rootedAt(root));
  }

  @Override
  public Work scatterAsync(MemorySegment in, MemorySegment out, int root) {
    checks.scatter(in, out, root);
    return submit(newCall().of(SCATTER, onRoot(in, root), out).rootedAt(root));
  }

  @Override
  public Work allToAllAsync(MemorySegment in, MemorySegment out) {
    checks.allToAll(in, out);
    return submit(newCall().of(ALL_TO_ALL, in, out));
  }

  @Override
  public Work allToAllAsync(
      MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    checks.allToAll(in, sendBytes, out, recvBytes);
    return submit(
        newCall()
            .of(ALL_TO_ALL_UNEVEN, in, out)
            .withInCounts(copy(sendBytes))
            .withOutCounts(copy(recvBytes)));
  }

  @Override
  public Work sendAsync(MemorySegment data, int peer) {
    checks.send(data, peer);
    return submit(newCall().of(SEND, data, NULL).to(peer));
  }

  @Override
  public Work recvAsync(MemorySegment data, int peer) {
    checks.recv(data, peer);
    return submit(newCall().of(RECV, NULL, data).from(peer));
  }

  @Override
  public Work sendRecvAsync(MemorySegment in, int destination, MemorySegment out, int source) {
    checks.sendRecv(in, destination, out, source);
    return submit(newCall().of(SEND_RECV, in, out).to(destination).from(source));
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
    try {
      return call.operation().isPointToPoint() ? messages.submit(call) : collectives.submit(call);
    } catch (Error e) {
      throw core.watch.giveUp(e);
    }
  }

  private Call newCall() {
    try {
      return new Call();
    } catch (OutOfMemoryError e) {
      throw core.watch.giveUp(e);
    }
  }

  private long[] copy(long[] counts) {
    try {
      return counts.clone();
    } catch (OutOfMemoryError e) {
      throw core.watch.giveUp(e);
    }
  }

  private List<MemorySegment> copy(List<MemorySegment> bucket) {
    try {
      return List.copyOf(bucket);
    } catch (OutOfMemoryError e) {
      throw core.watch.giveUp(e);
    }
  }
}
