package dev.weft.internal.group;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.memory.SharedArena;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Group}, and of its views, which share one {@link GroupCore}. It
 * passes each call, with its options, to a {@link CallAssembler} or to {@link ArrayCalls}.
 */
final class DefaultGroup implements Group {
  private final GroupCore core;
  private final GroupContext context;
  private final CallOptions options;
  private final CallAssembler<BlockingForm.Result> blocking;
  private final CallAssembler<Work> async;
  private final ArrayCalls arrays;

  private DefaultGroup(GroupCore core, CallOptions options) {
    this.core = core;
    this.context = core.context;
    this.options = options;
    blocking =
        new CallAssembler<>(
            context,
            core.checks,
            new BlockingForm(core.collectives, core.messages, core.fastPath, options));
    async =
        new CallAssembler<>(
            context,
            core.checks,
            new AsyncForm(core.collectives, core.messages, context.health, options));
    arrays = new ArrayCalls(core, blocking, options);
  }

  /** Makes a new group's first view. From then on the group keeps its rank in the job. */
  static Group open(GroupCore core, CallOptions options) {
    Group group = new DefaultGroup(core, options);
    RankContext rank = core.context.rank;
    // Another thread's closeSubgroups() must not release the rank before it is retained.
    synchronized (rank.subgroups) {
      if (core.context.id.isSplit()) {
        rank.subgroups.add(core);
      }
      rank.retain();
    }
    return group;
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
  public int localRank() {
    return ranksOnThisHostBelow(rank());
  }

  @Override
  public int localSize() {
    return ranksOnThisHostBelow(size());
  }

  @Override
  public List<Integer> worldRanks() {
    return context.id.members();
  }

  @Override
  public List<Integer> hosts() {
    return Arrays.stream(core.hosts).boxed().toList();
  }

  @Override
  public String transportTo(int peer) {
    core.checks.member(peer, "peer");
    return peer == rank() ? "self" : context.transportTo(worldRanks().get(peer)).name();
  }

  @Override
  public Arena newArena() {
    return SharedArena.open(new ArenaOwner(context.rank));
  }

  @Override
  public Arena newReservedArena() {
    return SharedArena.openReserved(new ArenaOwner(context.rank));
  }

  @Override
  public Group withTimeout(Duration timeout) {
    return new DefaultGroup(core, options.withTimeout(timeout));
  }

  @Override
  public Group labelled(String label) {
    return new DefaultGroup(core, options.labelled(label));
  }

  @Override
  public void barrier() {
    blocking.barrier();
  }

  @Override
  public void allReduce(MemorySegment data, DType type, ReduceOp op) {
    blocking.allReduce(data, type, op);
  }

  @Override
  public void allReduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    blocking.allReduce(in, out, type, op);
  }

  @Override
  public void allReduce(List<MemorySegment> bucket, DType type, ReduceOp op) {
    blocking.allReduce(bucket, type, op);
  }

  @Override
  public long allReduce(long value, ReduceOp op) {
    return arrays.allReduce(value, op);
  }

  @Override
  public double allReduce(double value, ReduceOp op) {
    return arrays.allReduce(value, op);
  }

  @Override
  public void allReduce(int[] data, ReduceOp op) {
    arrays.allReduce(data, op);
  }

  @Override
  public void allReduce(long[] data, ReduceOp op) {
    arrays.allReduce(data, op);
  }

  @Override
  public void allReduce(float[] data, ReduceOp op) {
    arrays.allReduce(data, op);
  }

  @Override
  public void allReduce(double[] data, ReduceOp op) {
    arrays.allReduce(data, op);
  }

  @Override
  public void reduceScatter(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    blocking.reduceScatter(in, out, type, op);
  }

  @Override
  public void reduceScatter(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    blocking.reduceScatter(in, out, counts, type, op);
  }

  @Override
  public void reduceScatter(
      List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op) {
    blocking.reduceScatter(in, out, type, op);
  }

  @Override
  public void allGather(MemorySegment in, MemorySegment out) {
    blocking.allGather(in, out);
  }

  @Override
  public void allGather(MemorySegment in, MemorySegment out, long[] byteCounts) {
    blocking.allGather(in, out, byteCounts);
  }

  @Override
  public void allGather(List<MemorySegment> in, List<MemorySegment> out) {
    blocking.allGather(in, out);
  }

  @Override
  public void broadcast(MemorySegment data, int root) {
    blocking.broadcast(data, root);
  }

  @Override
  public void broadcast(List<MemorySegment> bucket, int root) {
    blocking.broadcast(bucket, root);
  }

  @Override
  public void reduce(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    blocking.reduce(in, out, type, op, root);
  }

  @Override
  public void gather(MemorySegment in, MemorySegment out, int root) {
    blocking.gather(in, out, root);
  }

  @Override
  public void scatter(MemorySegment in, MemorySegment out, int root) {
    blocking.scatter(in, out, root);
  }

  @Override
  public void allToAll(MemorySegment in, MemorySegment out) {
    blocking.allToAll(in, out);
  }

  @Override
  public void allToAll(MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    blocking.allToAll(in, sendBytes, out, recvBytes);
  }

  @Override
  public void send(MemorySegment data, int peer) {
    blocking.send(data, peer);
  }

  @Override
  public void recv(MemorySegment data, int peer) {
    blocking.recv(data, peer);
  }

  @Override
  public void sendRecv(MemorySegment in, int destination, MemorySegment out, int source) {
    blocking.sendRecv(in, destination, out, source);
  }

  @Override
  public Work barrierAsync() {
    return async.barrier();
  }

  @Override
  public Work allReduceAsync(MemorySegment data, DType type, ReduceOp op) {
    return async.allReduce(data, type, op);
  }

  @Override
  public Work allReduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    return async.allReduce(in, out, type, op);
  }

  @Override
  public Work allReduceAsync(List<MemorySegment> bucket, DType type, ReduceOp op) {
    return async.allReduce(bucket, type, op);
  }

  @Override
  public Work reduceScatterAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op) {
    return async.reduceScatter(in, out, type, op);
  }

  @Override
  public Work reduceScatterAsync(
      MemorySegment in, MemorySegment out, long[] counts, DType type, ReduceOp op) {
    return async.reduceScatter(in, out, counts, type, op);
  }

  @Override
  public Work reduceScatterAsync(
      List<MemorySegment> in, List<MemorySegment> out, DType type, ReduceOp op) {
    return async.reduceScatter(in, out, type, op);
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out) {
    return async.allGather(in, out);
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts) {
    return async.allGather(in, out, byteCounts);
  }

  @Override
  public Work allGatherAsync(List<MemorySegment> in, List<MemorySegment> out) {
    return async.allGather(in, out);
  }

  @Override
  public Work broadcastAsync(MemorySegment data, int root) {
    return async.broadcast(data, root);
  }

  @Override
  public Work broadcastAsync(List<MemorySegment> bucket, int root) {
    return async.broadcast(bucket, root);
  }

  @Override
  public Work reduceAsync(MemorySegment in, MemorySegment out, DType type, ReduceOp op, int root) {
    return async.reduce(in, out, type, op, root);
  }

  @Override
  public Work gatherAsync(MemorySegment in, MemorySegment out, int root) {
    return async.gather(in, out, root);
  }

  @Override
  public Work scatterAsync(MemorySegment in, MemorySegment out, int root) {
    return async.scatter(in, out, root);
  }

  @Override
  public Work allToAllAsync(MemorySegment in, MemorySegment out) {
    return async.allToAll(in, out);
  }

  @Override
  public Work allToAllAsync(
      MemorySegment in, long[] sendBytes, MemorySegment out, long[] recvBytes) {
    return async.allToAll(in, sendBytes, out, recvBytes);
  }

  @Override
  public Work sendAsync(MemorySegment data, int peer) {
    return async.send(data, peer);
  }

  @Override
  public Work recvAsync(MemorySegment data, int peer) {
    return async.recv(data, peer);
  }

  @Override
  public Work sendRecvAsync(MemorySegment in, int destination, MemorySegment out, int source) {
    return async.sendRecv(in, destination, out, source);
  }

  @Override
  public byte[] broadcastBytes(byte @Nullable [] data, int root) {
    return arrays.broadcastBytes(data, root);
  }

  @Override
  public List<byte[]> allGatherBytes(byte[] data) {
    return arrays.allGatherBytes(data);
  }

  @Override
  public void sendBytes(byte[] data, int peer) {
    arrays.sendBytes(data, peer);
  }

  @Override
  public byte[] recvBytes(int peer) {
    return arrays.recvBytes(peer);
  }

  @Override
  public @Nullable Group split(int color, int key) {
    if (color < NO_COLOR) {
      throw new IllegalArgumentException(
          "color is " + color + "; pass 0 or more, or Group.NO_COLOR to opt out");
    }
    CallArguments call = core.collectives.enter().with(options);
    try {
      GroupCore part = core.split(call, color, key);
      return part == null ? null : open(part, options.labelled(""));
    } catch (Error e) {
      throw context.health.giveUpWithSubgroups(e);
    } finally {
      core.collectives.leave();
    }
  }

  @Override
  public Group shrink() {
    return replace(null);
  }

  @Override
  public int newcomers() {
    ElasticRank elastic = context.rank.elastic;
    return elastic == null ? 0 : elastic.waiting().size();
  }

  @Override
  public boolean hasGrown() {
    ElasticRank elastic = context.rank.elastic;
    return elastic != null && elastic.hasGrown();
  }

  @Override
  public Group grow(int maxSize) {
    ElasticRank elastic = context.rank.elastic;
    if (maxSize < 1) {
      throw new IllegalArgumentException(
          "maxSize is " + maxSize + "; pass 1 or more, or Integer.MAX_VALUE for no limit");
    } else if (elastic == null) {
      throw new IllegalStateException(
          "a job that was started with Weft.init cannot grow; start every rank with Weft.join");
    } else if (context.id.isSplit()) {
      throw new IllegalStateException(
          "group "
              + context.id.name()
              + " came from split(); call grow() on the whole job's group");
    }
    try (NextEpoch next =
        elastic.isReachable()
            ? NextEpoch.prepare(context, elastic, maxSize, arrays::allGatherBytes)
            : null) {
      return replace(next);
    }
  }

  private Group replace(@Nullable NextEpoch next) {
    core.beginShrink();
    try {
      Group successor = open(core.successor(next), options.labelled(""));
      context.health.shrunk();
      return successor;
    } catch (RuntimeException | Error e) {
      throw core.giveUpSuccessor(e);
    }
  }

  @Override
  public void abort() {
    context.health.abort("called abort()");
  }

  @Override
  public void dumpTrace(Path folder, boolean activeOnly) {
    if (folder == null) {
      throw new IllegalArgumentException("the folder is null; say where to write the dump");
    }
    context.rank.recorder.dump(folder, activeOnly);
  }

  @Override
  public Metrics metrics() {
    return context.rank.counters.snapshot();
  }

  @Override
  public void closeSubgroups() {
    context.rank.subgroups.closeBelow(context.id.id());
  }

  @Override
  public void close() {
    core.close();
  }

  @Override
  public String toString() {
    return "group " + context.id.name() + ", rank " + rank() + " of " + size();
  }

  private int ranksOnThisHostBelow(int limit) {
    int count = 0;
    for (int other = 0; other < limit; other++) {
      count += core.hosts[other] == core.hosts[rank()] ? 1 : 0;
    }
    return count;
  }
}
