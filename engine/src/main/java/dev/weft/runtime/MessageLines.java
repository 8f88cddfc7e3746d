package dev.weft.runtime;

import dev.weft.collective.Call;
import dev.weft.collective.Messages;
import dev.weft.recorder.Operation;
import dev.weft.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.StampedLock;
import org.jspecify.annotations.Nullable;

/**
 * A group's point-to-point calls. Each peer has a line in each direction, so that a pending send
 * holds up neither a receive nor another peer.
 */
final class MessageLines implements Line.Guard {
  private final GroupCore core;
  private final Links links;
  private final @Nullable Line[] outgoing;
  private final @Nullable Line[] incoming;

  /** Both directions share a link: they hold its read lock, and severing takes the write lock. */
  private final StampedLock[] inUse;

  private final List<Line> all = new ArrayList<>();
  private long sequence;

  MessageLines(GroupCore core) {
    int size = core.layout.size();
    this.core = core;
    links = new Links(core, core.id.messageLane());
    outgoing = new Line[size];
    incoming = new Line[size];
    inUse = new StampedLock[size];
  }

  /** A side that is absent has the peer {@link Call#NO_RANK}. */
  void run(Operation operation, MemorySegment in, int destination, MemorySegment out, int source) {
    Line first;
    Line second;
    long ticket;
    long secondTicket;
    long number;
    synchronized (this) {
      first = firstLine(destination, source);
      second = secondLine(destination, source);
      ticket = first.takeTicket();
      secondTicket = second == null ? 0 : second.takeTicket();
      number = ++sequence;
    }
    Call call = first.enter(ticket).of(operation, in, out).to(destination).from(source);
    if (second != null) {
      second.enter(secondTicket);
    }
    try {
      first.perform(call, number);
    } finally {
      if (second != null) {
        second.leave();
      }
      first.leave();
    }
  }

  synchronized AsyncWork submit(Call call) {
    Line first = firstLine(call.root(), call.source());
    Line second = secondLine(call.root(), call.source());
    return first.submit(call, second, ++sequence);
  }

  /** The lines that have been used, in that order, and then null. */
  synchronized @Nullable Line line(int index) {
    return index < all.size() ? all.get(index) : null;
  }

  void closeLinks() {
    links.close();
  }

  @Override
  public void acquire(Call call) {
    if (call.root() != Call.NO_RANK) {
      inUse[call.root()].asReadLock().lock();
    }
    if (call.source() != Call.NO_RANK && call.source() != call.root()) {
      inUse[call.source()].asReadLock().lock();
    }
    if (core.watch.raised()) {
      release(call);
      throw Waiter.GaveUp.alarmed();
    }
  }

  @Override
  public void release(Call call) {
    if (call.root() != Call.NO_RANK) {
      inUse[call.root()].asReadLock().unlock();
    }
    if (call.source() != Call.NO_RANK && call.source() != call.root()) {
      inUse[call.source()].asReadLock().unlock();
    }
  }

  @Override
  public void sever(Call call) {
    sever(call.root());
    sever(call.source());
  }

  private void sever(int peer) {
    if (peer != Call.NO_RANK) {
      long held = inUse[peer].writeLock();
      try {
        links.sever(peer);
      } finally {
        inUse[peer].unlockWrite(held);
      }
    }
  }

  private Line firstLine(int destination, int source) {
    return destination == Call.NO_RANK ? line(incoming, source) : line(outgoing, destination);
  }

  private @Nullable Line secondLine(int destination, int source) {
    return destination == Call.NO_RANK || source == Call.NO_RANK ? null : line(incoming, source);
  }

  private Line line(@Nullable Line[] direction, int peer) {
    Line line = direction[peer];
    if (line == null) {
      Waiter waiter = core.newWaiter();
      String name = core.threadName((direction == outgoing ? "to" : "from") + peer);
      line = new Line(core, name, true, new Messages(core.layout, links, waiter), waiter, this);
      if (inUse[peer] == null) {
        StampedLock lock = new StampedLock();
        // The view is made on first use, which must not fail between a call's two locks.
        var unused = lock.asReadLock();
        inUse[peer] = lock;
      }
      all.add(line);
      core.watch.observe(line, peer, direction == outgoing);
      direction[peer] = line;
    }
    return line;
  }
}
