package dev.weft.internal.algorithm;

import dev.weft.internal.algorithm.PendingTransfers.Transfer;
import dev.weft.internal.metrics.PeerCounters;
import dev.weft.internal.transport.Link;
import java.lang.foreign.MemorySegment;

/** The messages under way between this rank and one peer, and the check of their signatures. */
final class PeerQueue {
  final int peer;
  final Link link;
  final PeerCounters counters;

  /** Whether the exchange is polling this queue. */
  boolean polled;

  private final PendingTransfers sends = new PendingTransfers();
  private final PendingTransfers receives = new PendingTransfers();
  private long stamp;
  private long sendExtent;
  private long receiveExtent;
  private long taken = Link.NOT_BEGUN;
  private boolean undrained;
  private boolean opened;
  private boolean starved;
  private long openedBytes;
  private long received;
  private long bytesToCome;
  private long messagesPosted;
  private long receivesPosted;
  private long markedSends;
  private long markedReceives;

  PeerQueue(int peer, Link link, PeerCounters counters) {
    this.peer = peer;
    this.link = link;
    this.counters = counters;
  }

  void sign(long stamp, long sendExtent, long receiveExtent) {
    this.stamp = stamp;
    this.sendExtent = sendExtent;
    this.receiveExtent = receiveExtent;
  }

  void send(MemorySegment memory, long offset, long bytes, boolean lend, boolean operand) {
    undrained = true;
    messagesPosted++;
    if (sends.isEmpty()) {
      if (operand) {
        link.hintPeek();
      }
      long now = link.send(stamp, sendExtent, memory, offset, bytes, lend);
      if (now == bytes) {
        counters.sent(bytes);
        return;
      }
      taken = now;
    }
    sends.add(memory, offset, bytes, lend).operand = operand;
  }

  Transfer receive(MemorySegment memory, long offset, long bytes) {
    receivesPosted++;
    bytesToCome += bytes;
    return receives.add(memory, offset, bytes, false);
  }

  /** Notes the messages that have been queued so far, for {@link #isPastMark}. */
  void mark() {
    markedSends = messagesPosted;
    markedReceives = receivesPosted;
  }

  boolean isPastMark() {
    return messagesPosted - sends.size() >= markedSends
        && receivesPosted - receives.size() >= markedReceives;
  }

  /** Moves what can be moved, and tells whether anything did. */
  boolean progress() {
    boolean moved = undrained && pushSends();
    return (!receives.isEmpty() && pullReceives()) || moved;
  }

  /** Tells whether everything sent is already on its way. */
  boolean settle() {
    undrained = !sends.isEmpty() || !link.drained();
    return !undrained;
  }

  int queuedSends() {
    return sends.size();
  }

  /** How many messages have ever been handed over for sending. */
  long posted() {
    return messagesPosted;
  }

  int queuedReceives() {
    return receives.size();
  }

  /** What the queued receives still lack. */
  long bytesToCome() {
    return bytesToCome;
  }

  boolean isSending() {
    return undrained;
  }

  boolean isIdle() {
    return !undrained && receives.isEmpty();
  }

  LinkProgress linkProgress() {
    return new LinkProgress(
        peer, messagesPosted, counters.receivedMessages(), starved || !receives.isEmpty());
  }

  /** Notes that the call waits for the next message, until a {@link #peek} finds it. */
  void noteStarved() {
    starved = true;
  }

  boolean isAwaited() {
    return starved || !isIdle();
  }

  /** How much of the last source sent may be overwritten, in whole elements of any type. */
  long overwritable() {
    if (sends.isEmpty()) {
      return Long.MAX_VALUE;
    }
    return sends.size() == 1 ? Math.max(taken, 0) & -8 : 0;
  }

  /**
   * How many bytes of the next message can be read in the link's memory. It is -1 until all queued
   * receives are done and that message has begun to arrive.
   */
  long peek(long messageBytes) {
    if (!receives.isEmpty() || !open(messageBytes)) {
      starved = true;
      return -1;
    }
    long lent = messageBytes == 0 ? 0 : link.peek();
    starved = lent == 0 && messageBytes > 0;
    return lent;
  }

  void finish() {
    link.finish();
    counters.received(openedBytes);
    opened = false;
    starved = false;
  }

  private boolean open(long messageBytes) {
    if (!opened && link.arrived()) {
      if (link.stamp() != stamp
          || link.extent() != receiveExtent
          || link.length() != messageBytes) {
        throw new SignatureMismatch(
            peer, link.stamp(), link.extent(), link.length(), messageBytes, receiveExtent);
      }
      opened = true;
      openedBytes = messageBytes;
    }
    return opened;
  }

  private boolean pushSends() {
    boolean moved = false;
    while (!sends.isEmpty()) {
      Transfer next = sends.first();
      long before = taken;
      if (next.operand) {
        link.hintPeek();
      }
      taken = link.send(stamp, sendExtent, next.memory, next.offset, next.bytes, next.lend);
      if (taken != next.bytes) {
        return moved || taken != before;
      }
      taken = Link.NOT_BEGUN;
      counters.sent(next.bytes);
      sends.removeFirst();
      moved = true;
    }
    undrained = !link.drained();
    return moved || !undrained;
  }

  private long foldArrived(DeferredFold fold, Transfer transfer) {
    long lent = link.peek();
    if (lent > 0) {
      fold.foldLent(link, transfer, received, lent);
      link.consume(lent);
    }
    return lent;
  }

  private boolean pullReceives() {
    boolean moved = false;
    while (!receives.isEmpty() && open(receives.first().bytes)) {
      Transfer next = receives.first();
      if (received < next.bytes) {
        DeferredFold fold = next.fold;
        long more =
            fold == null
                ? link.receive(next.memory, next.offset + received, next.bytes - received)
                : foldArrived(fold, next);
        received += more;
        bytesToCome -= more;
        if (received < next.bytes) {
          return moved || more > 0;
        }
      }
      finish();
      received = 0;
      receives.removeFirst();
      moved = true;
    }
    return moved;
  }
}
