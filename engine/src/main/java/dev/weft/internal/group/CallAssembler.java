package dev.weft.internal.group;

import static dev.weft.internal.call.CallArguments.NO_RANK;
import static dev.weft.internal.call.Operation.ALL_GATHER;
import static dev.weft.internal.call.Operation.ALL_GATHER_BUCKET;
import static dev.weft.internal.call.Operation.ALL_GATHER_UNEVEN;
import static dev.weft.internal.call.Operation.ALL_REDUCE_BUCKET;
import static dev.weft.internal.call.Operation.ALL_TO_ALL;
import static dev.weft.internal.call.Operation.ALL_TO_ALL_UNEVEN;
import static dev.weft.internal.call.Operation.BARRIER;
import static dev.weft.internal.call.Operation.BROADCAST;
import static dev.weft.internal.call.Operation.BROADCAST_BUCKET;
import static dev.weft.internal.call.Operation.GATHER;
import static dev.weft.internal.call.Operation.RECV;
import static dev.weft.internal.call.Operation.REDUCE;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER_BUCKET;
import static dev.weft.internal.call.Operation.REDUCE_SCATTER_UNEVEN;
import static dev.weft.internal.call.Operation.SCATTER;
import static dev.weft.internal.call.Operation.SEND;
import static dev.weft.internal.call.Operation.SEND_RECV;
import static java.lang.foreign.MemorySegment.NULL;

import dev.weft.DType;
import dev.weft.ReduceOp;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.failure.GroupHealth;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * The one place where each call on segments is checked and put together. Each view of a group has
 * an assembler for each {@link CallForm}.
 *
 * <p>Any code can run out of memory when it first runs, and peers would then wait for this rank. So
 * each call is guarded as a whole. The guard is written out in each method, because passing the
 * method's body to a shared one would allocate.
 *
 * @param <R> what the caller gets back
 */
final class CallAssembler<R> {
  private final CallForm<R> form;
  private final CallChecks checks;
  private final GroupHealth health;
  private final int rank;

  CallAssembler(GroupContext context, CallChecks checks, CallForm<R> form) {
    this.form = form;
    this.checks = checks;
    this.health = context.health;
    this.rank = context.topology.rank();
  }

  R barrier() {
    try {
      return form.issue(form.open().of(BARRIER, NULL, NULL));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allReduce(MemorySegment data, DType type, ReduceOp op) {
    try {
      checks.allReduce(data, type, op);
      return form.allReduce(data, data, type, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.allReduce(in, out, type, op);
      return form.allReduce(in, out, type, op);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allReduce(List<MemorySegment> bucket, DType type, ReduceOp op) {
    try {
      checks.allReduce(bucket, type, op);
      return form.issue(form.open().ofBucket(ALL_REDUCE_BUCKET, bucket, bucket).reducing(type, op));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R reduceScatter(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, type, op);
      return form.issue(form.open().of(REDUCE_SCATTER, in, out).reducing(type, op));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R reduceScatter(MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, counts, type, op);
      return form.issue(
          form.open().of(REDUCE_SCATTER_UNEVEN, in, out).withInCounts(counts).reducing(type, op));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R reduceScatter(List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, type, op);
      return form.issue(form.open().ofBucket(REDUCE_SCATTER_BUCKET, in, out).reducing(type, op));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allGather(MemorySegment in, MemorySegment out) {
    try {
      checks.allGather(in, out);
      return form.issue(form.open().of(ALL_GATHER, in, out));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allGather(MemorySegment in, MemorySegment out, long[] byteCounts) {
    try {
      checks.allGather(in, out, byteCounts);
      return form.issue(form.open().of(ALL_GATHER_UNEVEN, in, out).withOutCounts(byteCounts));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allGather(List<MemorySegment> in, List<MemorySegment> out) {
    try {
      checks.allGather(in, out);
      return form.issue(form.open().ofBucket(ALL_GATHER_BUCKET, in, out));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R broadcast(MemorySegment data, int root) {
    try {
      checks.broadcast(data, root);
      return form.issue(
          form.open().of(BROADCAST, onRoot(data, root), offRoot(data, root)).rootedAt(root));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R broadcast(List<MemorySegment> bucket, int root) {
    try {
      checks.broadcast(bucket, root);
      List<MemorySegment> in = root == rank ? bucket : List.of();
      List<MemorySegment> out = root == rank ? List.of() : bucket;
      return form.issue(form.open().ofBucket(BROADCAST_BUCKET, in, out).rootedAt(root));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R reduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    try {
      checks.reduce(in, out, type, op, root);
      return form.issue(
          form.open().of(REDUCE, in, onRoot(out, root)).reducing(type, op).rootedAt(root));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R gather(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.gather(in, out, root);
      return form.issue(form.open().of(GATHER, in, onRoot(out, root)).rootedAt(root));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R scatter(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.scatter(in, out, root);
      return form.issue(form.open().of(SCATTER, onRoot(in, root), out).rootedAt(root));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allToAll(MemorySegment in, MemorySegment out) {
    try {
      checks.allToAll(in, out);
      return form.issue(form.open().of(ALL_TO_ALL, in, out));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R allToAll(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    try {
      checks.allToAll(in, sendBytes, out, recvBytes);
      return form.issue(
          form.open()
              .of(ALL_TO_ALL_UNEVEN, in, out)
              .withInCounts(sendBytes)
              .withOutCounts(recvBytes));
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R send(MemorySegment data, int peer) {
    try {
      checks.send(data, peer);
      return form.message(SEND, data, peer, NULL, NO_RANK);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R recv(MemorySegment data, int peer) {
    try {
      checks.recv(data, peer);
      return form.message(RECV, NULL, NO_RANK, data, peer);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  R sendRecv(MemorySegment in, int destination, MemorySegment out, int source) {
    try {
      checks.sendRecv(in, destination, out, source);
      return form.message(SEND_RECV, in, destination, out, source);
    } catch (Error e) {
      throw health.giveUp(e);
    }
  }

  private MemorySegment onRoot(MemorySegment buffer, int root) {
    return root == rank ? buffer : NULL;
  }

  private MemorySegment offRoot(MemorySegment buffer, int root) {
    return root == rank ? NULL : buffer;
  }
}
