package dev.weft.internal.group;

import dev.weft.internal.algorithm.PointToPointExecutor;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.call.CallOptions;
import dev.weft.internal.call.Operation;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.StampedLock;
import org.jspecify.annotations.Nullable;

/**
 * A group's point-to-point calls. Each peer has a queue in each direction, so that a pending send
 * holds up neither a receive nor another peer.
 */
final class PointToPointQueues implements CallQueue.Guard {
  private final GroupContext context;
  private final GroupNccl nccl;
  private final LaneLinks links;
  private final @Nullable CallQueue[] outgoing;
  private final @Nullable CallQueue[] incoming;

  /** Both directions share a link: they hold its read lock, and severing takes the write lock. */
  private final StampedLock[] inUse;

  private final List<CallQueue> all = new ArrayList<>();
  private long sequence;

  PointToPointQueues(GroupContext context, GroupNccl nccl) {
    int size = context.topology.size();
    this.context = context;
    this.nccl = nccl;
    links = new LaneLinks(context, context.id.messageLane());
    outgoing = new CallQueue[size];
    incoming = new CallQueue[size];
    inUse = new StampedLock[size];
  }

  /** A side that is absent has the peer {@link CallArguments#NO_RANK}. */
  void run(
      Operation operation,
      MemorySegment in,
      int destination,
      MemorySegment out,
      int source,
      CallOptions options) {
    CallQueue first;
    CallQueue second;
    long ticket;
    long secondTicket;
    long number;
    synchronized (this) {
      first = firstQueue(destination, source);
      second = secondQueue(destination, source);
      ticket = first.takeTicket();
      secondTicket = second == null ? 0 : second.takeTicket();
      number = ++sequence;
    }
    CallArguments call =
        first.enter(ticket).with(options).of(operation, in, out).between(destination, source);
    if (second != null) {
      second.enter(secondTicket);
    }
    try {
      first.perform(call, number, secondTicket);
    } finally {
      if (second != null) {
        second.leave();
      }
      first.leave();
    }
  }

  synchronized AsyncWork submit(CallArguments call) {
    CallQueue first = firstQueue(call.root(), call.source());
    CallQueue second = secondQueue(call.root(), call.source());
    return first.submit(call, second, ++sequence);
  }

  /** The queues in the order of their first use, and null after the last. */
  synchronized @Nullable CallQueue queue(int index) {
    return index < all.size() ? all.get(index) : null;
  }

  /**
   * How many of the messages from one rank to another have begun at this rank's end. The control
   * plane's thread asks, so this takes no lock.
   */
  long begun(int sender, int receiver) {
    VarHandle.acquireFence();
    CallQueue queue = sender == context.topology.rank() ? outgoing[receiver] : incoming[sender];
    return queue == null ? 0 : queue.begunAnywhere();
  }

  void closeLinks() {
    links.close();
  }

  @Override
  public void acquire(CallArguments call) {
    CallQueue second = secondQueue(call.root(), call.source());
    if (second != null) {
      second.noteBegunElsewhere();
    }
    if (call.root() != CallArguments.NO_RANK) {
      inUse[call.root()].asReadLock().lock();
    }
    if (call.source() != CallArguments.NO_RANK && call.source() != call.root()) {
      inUse[call.source()].asReadLock().lock();
    }
    if (context.health.raised()) {
      release(call);
      throw Waiter.GaveUp.alarmed();
    }
  }

  @Override
  public void release(CallArguments call) {
    if (call.root() != CallArguments.NO_RANK) {
      inUse[call.root()].asReadLock().unlock();
    }
    if (call.source() != CallArguments.NO_RANK && call.source() != call.root()) {
      inUse[call.source()].asReadLock().unlock();
    }
  }

  @Override
  public void sever(CallArguments call) {
    sever(call.root());
    sever(call.source());
  }

  private void sever(int peer) {
    if (peer != CallArguments.NO_RANK) {
      long held = inUse[peer].writeLock();
      try {
        links.sever(peer);
      } finally {
        inUse[peer].unlockWrite(held);
      }
    }
  }

  private CallQueue firstQueue(int destination, int source) {
    return destination == CallArguments.NO_RANK
        ? queueFor(incoming, source)
        : queueFor(outgoing, destination);
  }

  private @Nullable CallQueue secondQueue(int destination, int source) {
    return destination == CallArguments.NO_RANK || source == CallArguments.NO_RANK
        ? null
        : queueFor(incoming, source);
  }

  private CallQueue queueFor(@Nullable CallQueue[] direction, int peer) {
    CallQueue queue = direction[peer];
    if (queue == null) {
      Waiter waiter = context.newWaiter();
      String name = context.threadName((direction == outgoing ? "to" : "from") + peer);
      QueueCounters counters = context.counters.addQueue();
      PointToPointExecutor executor =
          new PointToPointExecutor(context.topology, links, waiter, counters);
      BackendSelector backends = new BackendSelector(executor, waiter, nccl);
      queue = new CallQueue(context, name, true, backends, waiter, counters, this);
      if (inUse[peer] == null) {
        StampedLock lock = new StampedLock();
        // The view is made on first use, which must not fail between a call's two locks.
        var unused = lock.asReadLock();
        inUse[peer] = lock;
      }
      all.add(queue);
      context.health.observe(queue, peer, direction == outgoing);
      VarHandle.releaseFence();
      direction[peer] = queue;
    }
    return queue;
  }
}
