package dev.weft.internal.transport.shm;

import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.MemorySegment;

/** The sending end of a {@link ShmRingBuffer}. */
final class RingWriter {
  private final ShmRingBuffer ring;
  private final int peer;

  /** For each slot in use, how far the payload stream had got before it. */
  private final long[] payloadBefore = new long[ShmRingBuffer.SLOTS];

  private long published;

  /** The reader's counter when last read. Rereading it costs a cache miss on both cores. */
  private long consumed;

  private long payloadEnd;

  /** Bytes taken of a message that is partly sent, or 0. */
  private long taken;

  /** The count of slots up to the last reference. */
  private long referencedUntil;

  RingWriter(ShmRingBuffer ring, int peer) {
    this.ring = ring;
    this.peer = peer;
    ring.storeRelease(ShmRingBuffer.WRITER_STATE, ShmRingBuffer.OPEN);
  }

  /** Copies as much of a message as fits, and answers as {@link Link#send} does. */
  long send(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    if (bytes > ShmRingBuffer.BODY_BYTES) {
      return sendPieces(stamp, extent, source, offset, bytes);
    }
    if (!hasSlot()) {
      return Link.NOT_BEGUN;
    }
    long slot = ShmRingBuffer.slot(published);
    if (bytes != 0) {
      ring.copyIn(source, offset, slot + ShmRingBuffer.BODY, bytes);
    }
    describe(slot, stamp, extent, bytes);
    publish(slot, ShmRingBuffer.INLINE);
    return bytes;
  }

  /** Sends only where a message lies, and answers as {@link Link#send} does. */
  long sendReference(long stamp, long extent, long handle, long offset, long bytes) {
    if (!hasSlot()) {
      return Link.NOT_BEGUN;
    }
    long slot = ShmRingBuffer.slot(published);
    ring.store(slot + ShmRingBuffer.BODY, handle);
    ring.store(slot + ShmRingBuffer.BODY + 8, offset);
    describe(slot, stamp, extent, bytes);
    publish(slot, ShmRingBuffer.REFERENCE);
    referencedUntil = published;
    return bytes;
  }

  boolean isBetweenMessages() {
    return taken == 0;
  }

  boolean drained() {
    if (consumed < referencedUntil) {
      awaitReader();
    }
    return consumed >= referencedUntil;
  }

  /**
   * Tells the reader that nothing more will come. A reference that is still unread can no longer be
   * trusted, however the link ends.
   */
  void end(boolean sever) {
    boolean spoiled = sever || ring.loadAcquire(ShmRingBuffer.CONSUMED) < referencedUntil;
    ring.storeBeforeWrites(
        ShmRingBuffer.WRITER_STATE, spoiled ? ShmRingBuffer.SEVERED : ShmRingBuffer.CLOSED);
  }

  private long sendPieces(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    while (taken < bytes) {
      long piece = Math.min(bytes - taken, ring.pieceBytes);
      long start = ring.pieceStart(payloadEnd, piece);
      if (!hasSlot() || !hasRoomUpTo(start + piece)) {
        return taken == 0 ? Link.NOT_BEGUN : taken;
      }
      ring.copyIn(source, offset + taken, ring.payloadOffset(start), piece);
      long slot = ShmRingBuffer.slot(published);
      if (taken == 0) {
        describe(slot, stamp, extent, bytes);
      }
      publish(slot, taken == 0 ? ShmRingBuffer.FIRST_PIECE : ShmRingBuffer.NEXT_PIECE);
      payloadEnd = start + piece;
      taken += piece;
    }
    taken = 0;
    return bytes;
  }

  private void describe(long slot, long stamp, long extent, long bytes) {
    ring.store(slot + ShmRingBuffer.STAMP, stamp);
    ring.store(slot + ShmRingBuffer.EXTENT, extent);
    ring.store(slot + ShmRingBuffer.LENGTH, bytes);
  }

  private void publish(long slot, int kind) {
    ring.storeRelease(slot, ShmRingBuffer.control(published, kind));
    payloadBefore[(int) published & (ShmRingBuffer.SLOTS - 1)] = payloadEnd;
    published++;
  }

  private boolean hasSlot() {
    if (published - consumed == ShmRingBuffer.SLOTS) {
      awaitReader();
    }
    return published - consumed < ShmRingBuffer.SLOTS;
  }

  private boolean hasRoomUpTo(long end) {
    if (end - payloadFreed() > ring.areaBytes) {
      awaitReader();
    }
    return end - payloadFreed() <= ring.areaBytes;
  }

  private long payloadFreed() {
    return consumed == published
        ? payloadEnd
        : payloadBefore[(int) consumed & (ShmRingBuffer.SLOTS - 1)];
  }

  /** Rereads the reader's counter, and throws if it has not moved and never will. */
  private void awaitReader() {
    // The state first: a reader that has ended has also stored its last count.
    long state = ring.loadAcquire(ShmRingBuffer.READER_STATE);
    long count = ring.loadAcquire(ShmRingBuffer.CONSUMED);
    if (count < consumed || count > published) {
      throw new LinkException(peer, "the shared-memory link to rank " + peer + " is damaged");
    }
    if (count == consumed && state > ShmRingBuffer.OPEN) {
      throw ShmLink.ended(peer, state);
    }
    consumed = count;
  }
}
