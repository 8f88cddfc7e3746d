package dev.weft.internal.algorithm;

import dev.weft.internal.metrics.PeerCounters;
import dev.weft.internal.metrics.QueueCounters;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Waiter;
import dev.weft.internal.transport.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The messaging on which all algorithms are written. Its sends and receives return at once, and
 * each of its waits keeps all pending messages moving. So an algorithm can be straight-line code,
 * and still cannot deadlock on a full link. Peers are named by their ranks in the group.
 */
final class Exchange {
  private final IntFunction<Link> links;
  private final Waiter waiter;
  private final QueueCounters counters;
  private final @Nullable PeerQueue[] queues;
  private final @Nullable PeerCounters[] traffic;
  private final List<PeerQueue> opened = new ArrayList<>();
  private final List<PeerQueue> busy = new ArrayList<>();
  private long stamp;
  private long sendExtent;
  private long receiveExtent;
  private boolean mayOverlap;

  Exchange(int size, IntFunction<Link> links, Waiter waiter, QueueCounters counters) {
    this.links = links;
    this.waiter = waiter;
    this.counters = counters;
    this.queues = new PeerQueue[size];
    this.traffic = new PeerCounters[size];
  }

  /** Sets the signature that messages carry, and must carry, from now on. */
  void begin(long stamp, long sendExtent, long receiveExtent) {
    this.stamp = stamp;
    this.sendExtent = sendExtent;
    this.receiveExtent = receiveExtent;
    waiter.progressed();
  }

  /** How long the current call's waits may take. */
  long timeoutNanos() {
    return waiter.timeoutNanos();
  }

  /** Sends bytes that stay unchanged until the peer is known to have read them. */
  void send(int peer, MemorySegment memory, long offset, long bytes) {
    polled(peer).send(memory, offset, bytes, true, false);
  }

  /** Like {@link #send}, for a chunk that the peer will fold and so may fetch early. */
  void sendOperand(int peer, MemorySegment memory, long offset, long bytes) {
    polled(peer).send(memory, offset, bytes, true, true);
  }

  void send(int peer, Blocks blocks, int block) {
    send(peer, blocks.memory(block), blocks.offset(block), blocks.length(block));
  }

  /** Sends bytes that may be overwritten as soon as the message has left the queue. */
  void sendCopy(int peer, MemorySegment memory, long offset, long bytes) {
    polled(peer).send(memory, offset, bytes, false, false);
  }

  void receive(int peer, MemorySegment memory, long offset, long bytes) {
    polled(peer).receive(memory, offset, bytes);
  }

  void receive(int peer, Blocks blocks, int block) {
    receive(peer, blocks.memory(block), blocks.offset(block), blocks.length(block));
  }

  /** Sends an empty message to one peer and expects one from another. */
  void signal(int to, int from) {
    sendCopy(to, MemorySegment.NULL, 0, 0);
    receive(from, MemorySegment.NULL, 0, 0);
  }

  /** Waits until at most {@code leaving} messages from the peer are still to come. */
  void awaitReceived(int peer, int leaving) {
    PeerQueue queue = queue(peer);
    while (queue.queuedReceives() > leaving) {
      step();
    }
  }

  /** Waits until at most so many bytes are still to come from all peers, but for distant ones. */
  void awaitMostReceived(long leaving) {
    while (bytesToComeOnShortLinks() > leaving) {
      step();
    }
  }

  /** Waits until at most {@code leaving} messages to the peer are still queued. */
  void awaitSent(int peer, int leaving) {
    PeerQueue queue = queue(peer);
    while (queue.queuedSends() > leaving) {
      step();
    }
  }

  /** The number of the last message to the peer, for {@link #awaitTaken}. */
  long posted(int peer) {
    return queue(peer).posted();
  }

  /** Waits until the message of that number has left the queue. */
  void awaitTaken(int peer, long message) {
    PeerQueue queue = queue(peer);
    while (queue.posted() - queue.queuedSends() < message) {
      step();
    }
  }

  /** Waits until everything has arrived, and no link or peer still needs what was sent. */
  void awaitAll() {
    mayOverlap = false;
    while (!busy.isEmpty()) {
      step();
    }
  }

  /** Says, as a slice ends, that its pending messages use no scratch. */
  void allowOverlap() {
    mayOverlap = true;
  }

  /**
   * Waits between two slices. If the earlier one allows it, its messages may still be under way, so
   * that the links do not run dry. Those of the slice before it may not, which bounds the queues.
   */
  void awaitNextSlice() {
    if (!mayOverlap) {
      awaitAll();
      return;
    }
    mayOverlap = false;
    for (int i = 0; i < opened.size(); i++) {
      PeerQueue queue = opened.get(i);
      while (!queue.isPastMark()) {
        step();
      }
      queue.mark();
    }
  }

  /** Polls every busy queue once, and backs off if none moved. */
  void step() {
    if (poll()) {
      waiter.progressed();
    } else {
      long nanos = waiter.idle();
      if (nanos > 0) {
        countWait(nanos);
      }
    }
  }

  /**
   * Waits until the peer's next message has begun to arrive. Nothing else may be under way. Reading
   * the clock paces the polls, in place of a pause.
   *
   * @return the clock's last reading, or {@code now} if there was no wait
   */
  long awaitArrival(PeerQueue queue, long now) {
    queue.noteStarved();
    while (!queue.link.arrived()) {
      long nanos = waiter.idleWithoutPause();
      if (nanos > 0) {
        countWait(nanos);
      }
      now = System.nanoTime();
    }
    return now;
  }

  /** Notes progress made outside the queues, and lets them catch up. */
  void progressed() {
    waiter.progressed();
    for (int i = 0; i < busy.size(); i++) {
      PeerQueue queue = busy.get(i);
      if (queue.queuedSends() > 0) {
        queue.progress();
      }
    }
  }

  PeerQueue queue(int peer) {
    PeerQueue queue = queues[peer];
    if (queue == null) {
      queue = new PeerQueue(peer, links.apply(peer), trafficWith(peer));
      opened.add(queue);
      queues[peer] = queue;
    }
    queue.sign(stamp, sendExtent, receiveExtent);
    return queue;
  }

  /** The arena memory of a peer that shares memory with this rank. */
  Window window(int peer) {
    Window window = queue(peer).link.window();
    if (window == null) {
      throw new IllegalStateException("a shared-memory link has no window");
    }
    return window;
  }

  /** Counts bytes that moved to and from a peer in shared memory. It opens no link. */
  void countShared(int peer, long sent, long received) {
    trafficWith(peer).shared(sent, received);
  }

  private PeerCounters trafficWith(int peer) {
    PeerCounters known = traffic[peer];
    if (known == null) {
      known = counters.addPeer(peer);
      traffic[peer] = known;
    }
    return known;
  }

  /** The peers that the current call needs something from. Other threads get a recent answer. */
  List<Integer> awaitedPeers() {
    List<Integer> awaited = new ArrayList<>();
    for (PeerQueue queue : queues) {
      if (queue != null && queue.isAwaited()) {
        awaited.add(queue.peer);
      }
    }
    return awaited;
  }

  List<LinkProgress> linkProgress() {
    List<LinkProgress> progress = new ArrayList<>();
    for (PeerQueue queue : queues) {
      if (queue != null) {
        progress.add(queue.linkProgress());
      }
    }
    return progress;
  }

  /** The peer's queue, which from now on every wait polls until it is idle. */
  PeerQueue polled(int peer) {
    PeerQueue queue = queue(peer);
    if (!queue.polled) {
      queue.polled = true;
      busy.add(queue);
    }
    return queue;
  }

  private long bytesToComeOnShortLinks() {
    long bytes = 0;
    for (int i = 0; i < busy.size(); i++) {
      PeerQueue queue = busy.get(i);
      bytes += queue.link.isLong() ? 0 : queue.bytesToCome();
    }
    return bytes;
  }

  private void countWait(long nanos) {
    counters.waited(nanos);
    int awaited = 0;
    for (int i = 0; i < opened.size(); i++) {
      awaited += opened.get(i).isAwaited() ? 1 : 0;
    }
    for (int i = 0; i < opened.size(); i++) {
      if (opened.get(i).isAwaited()) {
        opened.get(i).counters.waited(nanos / awaited);
      }
    }
  }

  private boolean poll() {
    boolean moved = false;
    for (int i = busy.size() - 1; i >= 0; i--) {
      PeerQueue queue = busy.get(i);
      moved |= queue.progress();
      if (queue.isIdle()) {
        queue.polled = false;
        busy.remove(i);
        moved = true;
      }
    }
    return moved;
  }
}
