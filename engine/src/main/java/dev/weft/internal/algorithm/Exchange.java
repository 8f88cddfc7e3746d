package dev.weft.internal.algorithm;

import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Waiter;
import dev.weft.internal.transport.Window;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Sends and receives that return at once, and waits that keep all of them moving. This lets an
 * algorithm be straight-line code that cannot deadlock on a full link. Peers are group ranks.
 */
final class Exchange {
  private final IntFunction<Link> links;
  private final Waiter waiter;
  private final @Nullable PeerQueue[] pipes;
  private final List<PeerQueue> busy = new ArrayList<>();
  private long stamp;
  private long sendExtent;
  private long receiveExtent;

  Exchange(int size, IntFunction<Link> links, Waiter waiter) {
    this.links = links;
    this.waiter = waiter;
    this.pipes = new PeerQueue[size];
  }

  /** Sets the signature that messages carry, and must carry, from now on. */
  void begin(long stamp, long sendExtent, long receiveExtent) {
    this.stamp = stamp;
    this.sendExtent = sendExtent;
    this.receiveExtent = receiveExtent;
    waiter.progressed();
  }

  /** Sends bytes that stay unchanged until the peer is known to have read them. */
  void send(int peer, MemorySegment memory, long offset, long bytes) {
    listed(peer).send(memory, offset, bytes, true, false);
  }

  /** Like {@link #send}, for a chunk that the peer will fold and so may fetch early. */
  void sendOperand(int peer, MemorySegment memory, long offset, long bytes) {
    listed(peer).send(memory, offset, bytes, true, true);
  }

  void send(int peer, Blocks blocks, int block) {
    send(peer, blocks.memory(block), blocks.offset(block), blocks.length(block));
  }

  /** Sends bytes that may be overwritten as soon as the message has left the queue. */
  void sendCopy(int peer, MemorySegment memory, long offset, long bytes) {
    listed(peer).send(memory, offset, bytes, false, false);
  }

  void receive(int peer, MemorySegment memory, long offset, long bytes) {
    listed(peer).receive(memory, offset, bytes);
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
    PeerQueue queue = pipe(peer);
    while (queue.queuedReceives() > leaving) {
      step();
    }
  }

  /** Waits until at most {@code leaving} messages to the peer are still queued. */
  void awaitSent(int peer, int leaving) {
    PeerQueue queue = pipe(peer);
    while (queue.queuedSends() > leaving) {
      step();
    }
  }

  /** Waits until everything has arrived, and nothing is lent or needs this rank any more. */
  void awaitAll() {
    while (!busy.isEmpty()) {
      step();
    }
  }

  /** Polls every busy pipe once, and backs off if none moved. */
  void step() {
    if (poll()) {
      waiter.progressed();
    } else {
      waiter.idle();
    }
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

  PeerQueue pipe(int peer) {
    PeerQueue queue = pipes[peer];
    if (queue == null) {
      queue = new PeerQueue(peer, links.apply(peer));
      pipes[peer] = queue;
    }
    queue.sign(stamp, sendExtent, receiveExtent);
    return queue;
  }

  /** The arena memory of a peer that shares memory with this rank. */
  Window window(int peer) {
    Window window = pipe(peer).link.window();
    if (window == null) {
      throw new IllegalStateException("a shared-memory link has no window");
    }
    return window;
  }

  /** The peers that the current call needs something from. Other threads get a recent answer. */
  List<Integer> awaitedPeers() {
    List<Integer> awaited = new ArrayList<>();
    for (PeerQueue queue : pipes) {
      if (queue != null && queue.isAwaited()) {
        awaited.add(queue.peer);
      }
    }
    return awaited;
  }

  List<LinkProgress> flows() {
    List<LinkProgress> flows = new ArrayList<>();
    for (PeerQueue queue : pipes) {
      if (queue != null) {
        flows.add(queue.flow());
      }
    }
    return flows;
  }

  /** The pipe, which every wait now keeps moving until it is idle. */
  PeerQueue listed(int peer) {
    PeerQueue queue = pipe(peer);
    if (!queue.listed) {
      queue.listed = true;
      busy.add(queue);
    }
    return queue;
  }

  private boolean poll() {
    boolean moved = false;
    for (int i = busy.size() - 1; i >= 0; i--) {
      PeerQueue queue = busy.get(i);
      moved |= queue.progress();
      if (queue.isIdle()) {
        queue.listed = false;
        busy.remove(i);
        moved = true;
      }
    }
    return moved;
  }
}
