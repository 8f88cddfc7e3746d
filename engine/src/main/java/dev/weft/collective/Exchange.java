package dev.weft.collective;

import dev.weft.transport.Link;
import dev.weft.transport.Waiter;
import dev.weft.transport.Window;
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
  private final @Nullable Pipe[] pipes;
  private final List<Pipe> busy = new ArrayList<>();
  private long stamp;
  private long sendExtent;
  private long receiveExtent;

  Exchange(int size, IntFunction<Link> links, Waiter waiter) {
    this.links = links;
    this.waiter = waiter;
    this.pipes = new Pipe[size];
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
    Pipe pipe = pipe(peer);
    while (pipe.queuedReceives() > leaving) {
      step();
    }
  }

  /** Waits until at most {@code leaving} messages to the peer are still queued. */
  void awaitSent(int peer, int leaving) {
    Pipe pipe = pipe(peer);
    while (pipe.queuedSends() > leaving) {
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
      Pipe pipe = busy.get(i);
      if (pipe.queuedSends() > 0) {
        pipe.progress();
      }
    }
  }

  Pipe pipe(int peer) {
    Pipe pipe = pipes[peer];
    if (pipe == null) {
      pipe = new Pipe(peer, links.apply(peer));
      pipes[peer] = pipe;
    }
    pipe.sign(stamp, sendExtent, receiveExtent);
    return pipe;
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
    for (Pipe pipe : pipes) {
      if (pipe != null && pipe.isAwaited()) {
        awaited.add(pipe.peer);
      }
    }
    return awaited;
  }

  List<Flow> flows() {
    List<Flow> flows = new ArrayList<>();
    for (Pipe pipe : pipes) {
      if (pipe != null) {
        flows.add(pipe.flow());
      }
    }
    return flows;
  }

  /** The pipe, which every wait now keeps moving until it is idle. */
  Pipe listed(int peer) {
    Pipe pipe = pipe(peer);
    if (!pipe.listed) {
      pipe.listed = true;
      busy.add(pipe);
    }
    return pipe;
  }

  private boolean poll() {
    boolean moved = false;
    for (int i = busy.size() - 1; i >= 0; i--) {
      Pipe pipe = busy.get(i);
      moved |= pipe.progress();
      if (pipe.isIdle()) {
        pipe.listed = false;
        busy.remove(i);
        moved = true;
      }
    }
    return moved;
  }
}
