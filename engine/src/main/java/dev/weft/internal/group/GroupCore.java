package dev.weft.internal.group;

import dev.weft.Group;
import dev.weft.WeftException;
import dev.weft.internal.algorithm.CollectiveExecutor;
import dev.weft.internal.algorithm.GroupTopology;
import dev.weft.internal.algorithm.TwoRankFastPath;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallChecks;
import dev.weft.internal.call.Operation;
import dev.weft.internal.failure.GroupHealth;
import dev.weft.internal.failure.GroupId;
import dev.weft.internal.kernel.CpuReducer;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.shrink.Successor;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What all views of a group share. It owns the group's parts, and splits, shrinks and closes it.
 */
final class GroupCore {
  final GroupContext context;
  final CallChecks checks;
  final CallQueue collectives;
  final PointToPointQueues messages;
  final @Nullable TwoRankFastPath fastPath;
  final ArrayCalls.Shared arrays;

  /** Each member's host. */
  final int[] hosts;

  private final GroupNccl nccl;
  private final Cleanup closers = new Cleanup();
  private long splits;

  /** The ids of the groups above this one. A successor takes the place of the group it follows. */
  private long[] ancestors = {};

  /** The peers whose links failed the groups before this one. */
  private Set<Integer> suspects = Set.of();

  // Guarded by the closers. An atomic flag would need memory when it is first set.
  private boolean shrinking;
  private boolean closed;

  GroupCore(RankContext rank, GroupId id, String description, @Nullable GroupHealth parent) {
    context = new GroupContext(rank, id, description, parent);
    GroupTopology topology = context.topology;
    LaneLinks links = new LaneLinks(context, id.collectiveLane());
    Waiter waiter = context.newWaiter();
    QueueCounters counters = context.counters.addQueue();
    CollectiveExecutor executor =
        new CollectiveExecutor(topology, links, waiter, new CpuReducer(rank.warmup), counters);
    nccl = new GroupNccl(context);
    BackendSelector backends = new BackendSelector(executor, waiter, nccl);
    String name = context.threadName("collectives");
    collectives =
        new CallQueue(context, name, false, backends, waiter, counters, call -> links.severAll());
    context.health.observe(collectives);
    messages = new PointToPointQueues(context, nccl);
    nccl.open(collectives, messages);

    fastPath = topology.size() == 2 && !context.crowded ? executor.twoRankFastPath() : null;
    checks = new CallChecks(topology.rank(), topology.size(), topology.isRing());
    arrays = new ArrayCalls.Shared(context);
    hosts = EquivalenceClasses.of(id.members(), rank.hosts::together);

    closers.add(() -> rank.subgroups.remove(this));
    closers.add(rank::release);
    closers.add(context.log::close);
    closers.add(() -> rank.counters.close(context.counters));
    closers.add(executor::close);
    closers.add(messages::closeLinks);
    closers.add(links::close);
    closers.add(nccl::close);
    closers.add(context.health::close);
    closers.add(this::endCalls);
  }

  /** The group of all the ranks of an epoch. */
  static GroupCore ofWorld(RankContext rank) {
    GroupId everyone = GroupId.world(rank.control.size());
    rank.goOnWith(everyone);
    return new GroupCore(rank, everyone, "default_pg", null);
  }

  /** Runs the entered call as a split, and returns this rank's part. */
  @Nullable GroupCore split(CallArguments call, int color, int key) {
    int size = context.topology.size();
    int[] choices = new int[2 * size];
    MemorySegment mine = MemorySegment.ofArray(new int[] {color, key});
    collectives.perform(call.of(Operation.SPLIT, mine, MemorySegment.ofArray(choices)));
    splits++;
    if (color == Group.NO_COLOR) {
      return null;
    }
    List<Integer> members =
        IntStream.range(0, size)
            .filter(other -> choices[2 * other] == color)
            .boxed()
            .sorted(Comparator.comparingInt(other -> choices[2 * other + 1]))
            .map(context.id.members()::get)
            .toList();
    long[] above = Arrays.copyOf(ancestors, ancestors.length + 1);
    above[ancestors.length] = context.id.id();
    GroupCore part =
        new GroupCore(
            context.rank, context.id.split(splits, color, members), "split", context.health);
    part.ancestors = above;
    return part;
  }

  boolean descendsFrom(long id) {
    for (long ancestor : ancestors) {
      if (ancestor == id) {
        return true;
      }
    }
    return false;
  }

  /** Ends this group's calls. {@link #successor} must follow. */
  void beginShrink() {
    synchronized (closers) {
      if (closed || shrinking) {
        throw new IllegalStateException(
            "group "
                + context.id.name()
                + " is closed, or shrink() or grow() was called on it before");
      }
      shrinking = true;
    }
    HeapReserve.makeRoom();
    context.health.retire();
    drainQueues();
  }

  /**
   * Agrees on the group that follows: that of the next epoch, if there is one, or the survivors'.
   */
  GroupCore successor(@Nullable NextEpoch next) {
    BrokenLinks links = new BrokenLinks(context, collectives.completed(), suspects);
    Successor agreed =
        context.health.agreeOnSuccessor(
            links.readiness(next == null ? Successor.SAME_EPOCH : next.epoch()));
    if (agreed.grows()) {
      return ofWorld(Objects.requireNonNull(next).enter());
    }
    links.report(agreed);
    GroupId id = context.id.shrunk(agreed);
    if (!id.isSplit()) {
      context.rank.goOnWith(id);
    }
    GroupCore survivors = new GroupCore(context.rank, id, "shrunk", null);
    survivors.suspects = links.suspects();
    survivors.ancestors = ancestors;
    return survivors;
  }

  /** This rank will be in no group that follows this one. Returns the error for the caller. */
  WeftException giveUpSuccessor(Throwable cause) {
    WeftException error = context.health.giveUpShrink(cause);
    ElasticRank elastic = context.rank.elastic;
    try {
      if (elastic != null && !context.id.isSplit()) {
        elastic.dropOut();
      }
    } catch (OutOfMemoryError full) {
      // The newcomers leave when this rank closes.
    }
    return error;
  }

  /** A second thread waits for the first, since its caller may reuse the calls' buffers too. */
  void close() {
    synchronized (closers) {
      if (!closed) {
        closed = true;
        closers.run();
      }
    }
  }

  private void endCalls() {
    context.health.refuseAsClosed();
    drainQueues();
  }

  /** Allocates nothing until the queues are empty, since links may only be closed after that. */
  private void drainQueues() {
    CallQueue queue = collectives;
    for (int next = 0; queue != null; queue = messages.queue(next++)) {
      queue.drain();
      queue.stopWorker();
    }
    nccl.release();
  }
}
