package dev.weft.internal.group;

import dev.weft.DType;
import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.ReduceOp;
import dev.weft.Work;
import dev.weft.internal.algorithm.CollectiveExecutor;
import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.call.Operation;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.kernel.CpuReducer;
import dev.weft.internal.memory.SharedArena;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The implementation of {@link Group}. It owns the group's parts, and splits, shrinks and closes
 * the group. It passes every other call to a {@link CallAssembler} or to {@link ArrayCalls}.
 */
final class DefaultGroup implements Group {
  private final GroupContext context;
  private final CallChecks checks;
  private final CallQueue collectives;
  private final PointToPointQueues messages;
  private final CallAssembler<BlockingForm.Result> blocking;
  private final CallAssembler<Work> async;
  private final ArrayCalls arrays;
  private final int[] hosts;

  private final Cleanup closers = new Cleanup();
  private long splits;

  // Guarded by the closers. An atomic flag would need memory when it is first set.
  private boolean shrinking;
  private boolean closed;

  DefaultGroup(RankContext rank, GroupId id, String description, @Nullable GroupHealth parent) {
    context = new GroupContext(rank, id, description, parent);
    GroupTopology topology = context.topology;
    LaneLinks links = new LaneLinks(context, id.collectiveLane());
    Waiter waiter = context.newWaiter();
    QueueCounters counters = context.counters.addQueue();
    CollectiveExecutor executor =
        new CollectiveExecutor(topology, links, waiter, new CpuReducer(rank.warmup), counters);
    BackendSelector backends = new BackendSelector(executor, waiter);
    String name = context.threadName("collectives");
    collectives =
        new CallQueue(context, name, false, backends, waiter, counters, call -> links.severAll());
    context.health.observe(collectives);
    messages = new PointToPointQueues(context);

    TwoRankFastPath fastPath =
        topology.size() == 2 && !context.crowded ? executor.twoRankFastPath() : null;
    checks = new CallChecks(topology.rank(), topology.size(), topology.isRing());
    blocking =
        new CallAssembler<>(context, checks, new BlockingForm(collectives, messages, fastPath));
    async =
        new CallAssembler<>(context, checks, new AsyncForm(collectives, messages, context.health));
    arrays = new ArrayCalls(context, collectives, blocking);
    hosts = EquivalenceClasses.of(id.members(), rank.hosts::together);

    closers.add(rank::release);
    closers.add(context.log::close);
    closers.add(() -> rank.counters.close(context.counters));
    closers.add(executor::close);
    closers.add(messages::closeLinks);
    closers.add(links::close);
    closers.add(context.health::close);
    closers.add(this::endCalls);
    rank.retain();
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
    return Arrays.stream(hosts).boxed().toList();
  }

  @Override
  public String transportTo(int peer) {
    checks.member(peer, "peer");
    return peer == rank() ? "self" : context.rank.transportTo(worldRanks().get(peer));
  }

  @Override
  public Arena newArena() {
    return SharedArena.open(new ArenaOwner(context.rank.control, context.rank.warmup));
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
  public void allGather(MemorySegment in, MemorySegment out) {
    blocking.allGather(in, out);
  }

  @Override
  public void allGather(MemorySegment in, MemorySegment out, long[] byteCounts) {
    blocking.allGather(in, out, byteCounts);
  }

  @Override
  public void broadcast(MemorySegment data, int root) {
    blocking.broadcast(data, root);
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
  public Work allGatherAsync(MemorySegment in, MemorySegment out) {
    return async.allGather(in, out);
  }

  @Override
  public Work allGatherAsync(MemorySegment in, MemorySegment out, long[] byteCounts) {
    return async.allGather(in, out, byteCounts);
  }

  @Override
  public Work broadcastAsync(MemorySegment data, int root) {
    return async.broadcast(data, root);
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
    CallArguments call = collectives.enter();
    try {
      return split(call, color, key);
    } catch (Error e) {
      throw context.health.giveUpWithSubgroups(e);
    } finally {
      collectives.leave();
    }
  }

  private @Nullable Group split(CallArguments call, int color, int key) {
    int[] choices = new int[2 * size()];
    MemorySegment mine = MemorySegment.ofArray(new int[] {color, key});
    collectives.perform(call.of(Operation.SPLIT, mine, MemorySegment.ofArray(choices)));
    splits++;
    if (color == NO_COLOR) {
      return null;
    }
    List<Integer> members =
        IntStream.range(0, size())
            .filter(other -> choices[2 * other] == color)
            .boxed()
            .sorted(Comparator.comparingInt(other -> choices[2 * other + 1]))
            .map(worldRanks()::get)
            .toList();
    return new DefaultGroup(
        context.rank, context.id.split(splits, color, members), "split", context.health);
  }

  @Override
  public Group shrink() {
    synchronized (closers) {
      if (closed || shrinking) {
        throw new IllegalStateException(
            "group " + context.id.name() + " is closed, or shrink() was called on it before");
      }
      shrinking = true;
    }
    HeapReserve.makeRoom();
    context.health.retire();
    drainQueues();
    try {
      GroupId id = context.id.shrunk(context.health.agreeOnSurvivors());
      Group survivors = new DefaultGroup(context.rank, id, "shrunk", null);
      context.health.shrunk();
      return survivors;
    } catch (RuntimeException | Error e) {
      throw context.health.giveUpShrink(e);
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
  public void close() {
    synchronized (closers) {
      if (closed) {
        return;
      }
      closed = true;
    }
    closers.run();
  }

  @Override
  public String toString() {
    return "group " + context.id.name() + ", rank " + rank() + " of " + size();
  }

  private void endCalls() {
    context.health.refuseAsClosed();
    drainQueues();
  }

  /** Allocates nothing, since links may only be closed after it. */
  private void drainQueues() {
    CallQueue queue = collectives;
    for (int next = 0; queue != null; queue = messages.queue(next++)) {
      queue.drain();
      queue.stopWorker();
    }
  }

  private int ranksOnThisHostBelow(int limit) {
    int count = 0;
    for (int other = 0; other < limit; other++) {
      count += hosts[other] == hosts[rank()] ? 1 : 0;
    }
    return count;
  }
}
