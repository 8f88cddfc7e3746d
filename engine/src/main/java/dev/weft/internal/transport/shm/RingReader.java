package dev.weft.internal.transport.shm;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.MemorySegment;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/** The receiving end of a {@link ShmRingBuffer}. Its methods are those of the link. */
final class RingReader {
  /** Bounds one copy, so that the caller gets to look at its deadline and its other links. */
  private static final long LARGEST_COPY = 4 << 20;

  private final ShmRingBuffer ring;
  private final int peer;
  private final LongFunction<MemorySegment> views;

  private long consumed;
  private long payloadEnd;

  /** The kind of the current message's first slot, or 0 between messages. */
  private int kind;

  private long stamp;
  private long extent;
  private long length;
  private long remaining;

  /** Where the next unread byte is, in the ring or in the view, and how many lie there. */
  private long position;

  private long available;

  /** The writer's own memory, while a message that came as a reference is being read. */
  private @Nullable MemorySegment view;

  RingReader(ShmRingBuffer ring, int peer, LongFunction<MemorySegment> views) {
    this.ring = ring;
    this.peer = peer;
    this.views = views;
  }

  boolean arrived() {
    if (kind != 0) {
      return true;
    }
    long slot = ShmRingBuffer.slot(consumed);
    int found = poll(slot);
    if (found < 0) {
      return false;
    }
    long bytes = ring.load(slot + ShmRingBuffer.LENGTH);
    if (found == ShmRingBuffer.INLINE && bytes >= 0 && bytes <= ShmRingBuffer.BODY_BYTES) {
      position = slot + ShmRingBuffer.BODY;
      available = bytes;
    } else if (found == ShmRingBuffer.FIRST_PIECE && bytes > 0) {
      enterPiece(bytes);
    } else if (found != ShmRingBuffer.REFERENCE || bytes <= 0) {
      throw damaged();
    }
    stamp = ring.load(slot + ShmRingBuffer.STAMP);
    extent = ring.load(slot + ShmRingBuffer.EXTENT);
    length = bytes;
    remaining = bytes;
    kind = found;
    return true;
  }

  long stamp() {
    return stamp;
  }

  long extent() {
    return extent;
  }

  long length() {
    return length;
  }

  long receive(MemorySegment target, long offset, long bytes) {
    long moved = 0;
    while (moved < bytes && moved < LARGEST_COPY && peek() > 0) {
      long step = Math.min(available, Math.min(bytes - moved, LARGEST_COPY));
      MemorySegment peerBuffer = view;
      if (peerBuffer == null) {
        ring.copyOut(position, target, offset + moved, step);
      } else {
        copyFromPeer(peerBuffer, target, offset + moved, step);
      }
      consume(step);
      moved += step;
    }
    return moved;
  }

  long peek() {
    if (available == 0 && remaining > 0) {
      advance();
    }
    return available;
  }

  MemorySegment peeked() {
    MemorySegment peerBuffer = view;
    return peerBuffer == null ? ring.segment : peerBuffer;
  }

  long peekedOffset() {
    return position;
  }

  void consume(long bytes) {
    if (bytes < 0 || bytes > available) {
      throw new IllegalArgumentException(bytes + " bytes consumed of " + available + " lent");
    }
    position += bytes;
    available -= bytes;
    remaining -= bytes;
    // A message's last slot is kept until it is finished.
    if (available == 0 && remaining > 0 && bytes > 0) {
      ring.storeRelease(ShmRingBuffer.CONSUMED, ++consumed);
    }
  }

  void finish() {
    if (kind == 0 || remaining != 0) {
      throw new IllegalStateException("There is no message that has been read to its end");
    }
    if (kind == ShmRingBuffer.REFERENCE) {
      verify();
      view = null;
    }
    kind = 0;
    ring.storeRelease(ShmRingBuffer.CONSUMED, ++consumed);
  }

  /** Throws if the writer may have changed its memory under the reads made so far. */
  void verify() {
    if (ring.loadAfterReads(ShmRingBuffer.WRITER_STATE) == ShmRingBuffer.SEVERED) {
      throw ShmLink.ended(peer, ShmRingBuffer.SEVERED);
    }
  }

  void end(boolean sever) {
    ring.storeRelease(
        ShmRingBuffer.READER_STATE, sever ? ShmRingBuffer.SEVERED : ShmRingBuffer.CLOSED);
  }

  /** The kind of the next slot, or -1 if it has not been published. */
  private int poll(long slot) {
    long found = ring.loadAcquire(slot) ^ ShmRingBuffer.control(consumed, 0);
    if (found >>> 8 == 0) {
      return (int) found;
    }
    long state = ring.loadAcquire(ShmRingBuffer.WRITER_STATE);
    // The writer may have published the slot just before it ended.
    if (state > ShmRingBuffer.OPEN
        && (ring.loadAcquire(slot) ^ ShmRingBuffer.control(consumed, 0)) >>> 8 != 0) {
      throw ShmLink.ended(peer, state);
    }
    return -1;
  }

  private void advance() {
    long slot = ShmRingBuffer.slot(consumed);
    if (kind == ShmRingBuffer.REFERENCE) {
      MemorySegment memory = views.apply(ring.load(slot + ShmRingBuffer.BODY));
      long offset = ring.load(slot + ShmRingBuffer.BODY + 8);
      if (offset < 0 || remaining > memory.byteSize() - offset) {
        throw damaged();
      }
      view = memory;
      position = offset;
      available = remaining;
      return;
    }
    int found = poll(slot);
    if (found == ShmRingBuffer.NEXT_PIECE) {
      enterPiece(remaining);
    } else if (found >= 0) {
      throw damaged();
    }
  }

  private void enterPiece(long unread) {
    available = Math.min(unread, ring.pieceBytes);
    long start = ring.pieceStart(payloadEnd, available);
    position = ring.payloadOffset(start);
    payloadEnd = start + available;
  }

  private void copyFromPeer(
      MemorySegment peerBuffer, MemorySegment target, long offset, long bytes) {
    try {
      SegmentCopy.copy(peerBuffer, position, target, offset, bytes);
    } catch (IllegalStateException e) {
      if (peerBuffer.scope().isAlive()) {
        throw e;
      }
      throw new LinkException(peer, "rank " + peer + " closed an arena during the call", e);
    }
  }

  private LinkException damaged() {
    return new LinkException(peer, "rank " + peer + " put a malformed frame in shared memory");
  }
}
