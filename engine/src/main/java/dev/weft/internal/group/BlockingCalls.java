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
import dev.weft.Group;
import dev.weft.ReduceOp;
import dev.weft.internal.algorithm.AlgorithmTable;
import dev.weft.internal.algorithm.CollectiveExecutor;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.kernel.CpuReducer;
import dev.weft.internal.memory.Accelerators;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A group's blocking calls on segments: check the arguments, wait for the turn, run. Any code can
 * run out of memory when it first runs, so each call is guarded as a whole.
 */
abstract class BlockingCalls implements Group {
  final GroupContext context;
  final CallChecks checks;
  final LaneLinks collectiveLinks;
  final CollectiveExecutor algorithms;
  final CallQueue collectives;
  final PointToPointQueues messages;
  private final @Nullable TwoRankFastPath fastPath;

  BlockingCalls(GroupContext context) {
    this.context = context;
    checks = new CallChecks(context.topology);
    LaneLinks links = new LaneLinks(context, context.id.collectiveLane());
    collectiveLinks = links;
    Waiter waiter = context.newWaiter();
    algorithms =
        new CollectiveExecutor(
            context.topology, links, waiter, new CpuReducer(context.rank.warmup));
    String name = context.threadName("collectives");
    collectives = new CallQueue(context, name, false, algorithms, waiter, call -> links.severAll());
    context.health.observe(collectives);
    messages = new PointToPointQueues(context);
    fastPath = context.topology.size() == 2 && !context.crowded ? algorithms.tinyPair() : null;
  }

  @Override
  public int rank() {
    return context.topology.rank();
  }

  @Override
  public int size() {
    return context.topology.size();
  }

  @Override
  public void barrier() {
    try {
      collectives.run(collectives.enter().of(BARRIER, NULL, NULL));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allReduce(MemorySegment data, DType type, ReduceOp op) {
    try {
      checks.allReduce(data, type, op);
      runAllReduce(data, data, type, op);
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.allReduce(in, out, type, op);
      runAllReduce(in, out, type, op);
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allReduce(List<MemorySegment> bucket, DType type, ReduceOp op) {
    try {
      checks.allReduce(bucket, type, op);
      collectives.run(collectives.enter().ofBucket(bucket).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void reduceScatter(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, type, op);
      collectives.run(collectives.enter().of(REDUCE_SCATTER, in, out).reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void reduceScatter(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    try {
      checks.reduceScatter(in, out, counts, type, op);
      collectives.run(
          collectives
              .enter()
              .of(REDUCE_SCATTER_UNEVEN, in, out)
              .withInCounts(counts)
              .reducing(type, op));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allGather(MemorySegment in, MemorySegment out) {
    try {
      checks.allGather(in, out);
      collectives.run(collectives.enter().of(ALL_GATHER, in, out));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allGather(MemorySegment in, MemorySegment out, long[] byteCounts) {
    try {
      checks.allGather(in, out, byteCounts);
      collectives.run(collectives.enter().of(ALL_GATHER_UNEVEN, in, out).withOutCounts(byteCounts));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void broadcast(MemorySegment data, int root) {
    try {
      checks.broadcast(data, root);
      collectives.run(
          collectives
              .enter()
              .of(BROADCAST, onRoot(data, root), offRoot(data, root))
              .rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void reduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    try {
      checks.reduce(in, out, type, op, root);
      collectives.run(
          collectives.enter().of(REDUCE, in, onRoot(out, root)).reducing(type, op).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void gather(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.gather(in, out, root);
      collectives.run(collectives.enter().of(GATHER, in, onRoot(out, root)).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void scatter(MemorySegment in, MemorySegment out, int root) {
    try {
      checks.scatter(in, out, root);
      collectives.run(collectives.enter().of(SCATTER, onRoot(in, root), out).rootedAt(root));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allToAll(MemorySegment in, MemorySegment out) {
    try {
      checks.allToAll(in, out);
      collectives.run(collectives.enter().of(ALL_TO_ALL, in, out));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void allToAll(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    try {
      checks.allToAll(in, sendBytes, out, recvBytes);
      collectives.run(
          collectives
              .enter()
              .of(ALL_TO_ALL_UNEVEN, in, out)
              .withInCounts(sendBytes)
              .withOutCounts(recvBytes));
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void send(MemorySegment data, int peer) {
    try {
      checks.send(data, peer);
      messages.run(SEND, data, peer, NULL, CallArguments.NO_RANK);
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void recv(MemorySegment data, int peer) {
    try {
      checks.recv(data, peer);
      messages.run(RECV, NULL, CallArguments.NO_RANK, data, peer);
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  @Override
  public void sendRecv(MemorySegment in, int destination, MemorySegment out, int source) {
    try {
      checks.sendRecv(in, destination, out, source);
      messages.run(SEND_RECV, in, destination, out, source);
    } catch (Error e) {
      throw context.health.giveUp(e);
    }
  }

  private void runAllReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    long bytes = in.byteSize();
    if (fastPath != null
        && bytes > 0
        && bytes <= AlgorithmTable.TINY_PAIR_BYTES
        && !Accelerators.inUse()) {
      collectives.runTiny(fastPath, in, out, type, op);
    } else {
      collectives.run(collectives.enter().of(ALL_REDUCE, in, out).reducing(type, op));
    }
  }

  final MemorySegment onRoot(MemorySegment buffer, int root) {
    return root == rank() ? buffer : NULL;
  }

  final MemorySegment offRoot(MemorySegment buffer, int root) {
    return root == rank() ? NULL : buffer;
  }
}
