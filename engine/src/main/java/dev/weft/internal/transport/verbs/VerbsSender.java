package dev.weft.internal.transport.verbs;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.Link;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The sending half of a link. It cuts each message into parts. The parts of a small message travel
 * inside frames. Those of a large one are offered: a frame announces the part, and its bytes stay
 * in place until the peer has requested and received them.
 */
final class VerbsSender {
  /** The lane's credits: how many parts may be unread. */
  static final int PARTS = 32;

  /** Up to here a copy costs less than the round trip of an offer. */
  static final int LARGEST_INLINE_MESSAGE = 16 << 10;

  private static final class Outgoing {
    final FramePool.Frame frame = new FramePool.Frame();

    /** Set while the part is on offer. */
    @Nullable Registration memory;

    long address;
    long bytes;
    long stagedBytes;
  }

  private final VerbsLink link;
  private final VerbsContext context;
  private final long stagingWindow;
  private final Outgoing[] parts = new Outgoing[PARTS];

  private long sent;
  private long landed;
  private long consumed;
  private int offers;
  private int heldFrames;
  private long unreadStagedBytes;
  private boolean willBePeeked;
  private long taken = Link.NOT_BEGUN;

  VerbsSender(VerbsLink link, VerbsContext context, long stagingWindow) {
    this.link = link;
    this.context = context;
    this.stagingWindow = stagingWindow;
    for (int i = 0; i < PARTS; i++) {
      parts[i] = new Outgoing();
    }
  }

  /** Takes as much of a message as there is room for; see {@link Link#send}. */
  long take(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
    while (taken < bytes && sent - consumed < PARTS && link.canPost()) {
      long done = Math.max(taken, 0);
      VerbsFrame frame = link.draft();
      frame.setWord(0, stamp);
      frame.setWord(1, extent);
      frame.setWord(2, bytes);
      long more;
      if (bytes <= LARGEST_INLINE_MESSAGE || !context.bulk()) {
        more = sendInline(frame, source, offset + done, bytes - done);
      } else {
        Registration arena = zeroCopy && done == 0 ? context.arenas().find(source) : null;
        more =
            arena != null
                ? offerDirect(frame, arena, source.address() + offset, bytes)
                : offerStaged(frame, source, offset + done, bytes - done);
        if (more == 0) {
          break;
        }
      }
      taken = done + more;
    }
    long result = taken;
    if (taken == bytes) {
      taken = Link.NOT_BEGUN;
      willBePeeked = false;
    }
    return result;
  }

  void hintPeek() {
    willBePeeked = true;
  }

  boolean hasOffers() {
    return offers > 0;
  }

  /** Applies the counts that every frame of the lane carries. */
  void acknowledge(VerbsFrame frame) {
    long nowConsumed = frame.count(VerbsFrame.CONSUMED, consumed);
    long nowLanded = Math.max(frame.count(VerbsFrame.LANDED, landed), nowConsumed);
    for (; landed < nowLanded; landed++) {
      withdraw(part(landed));
    }
    for (; consumed < nowConsumed; consumed++) {
      unreadStagedBytes -= part(consumed).stagedBytes;
      part(consumed).stagedBytes = 0;
    }
  }

  /** Answers a request, or returns false if it must be tried again. */
  boolean serve(VerbsFrame request, BulkChannel bulk) {
    long number = request.word(BulkChannel.WORD_PART);
    long offset = request.word(BulkChannel.WORD_OFFSET);
    Outgoing part = part(number);
    if (number < landed
        || number >= sent
        || part.memory == null
        || offset + request.word(BulkChannel.WORD_BYTES) > part.bytes) {
      throw new FabricException("the peer asked for bytes that were not on offer");
    }
    return bulk.serve(request, part.memory, part.address + offset);
  }

  /** Gives back the frames. The device must have been cut off from them. */
  void close() {
    for (Outgoing part : parts) {
      withdraw(part);
    }
  }

  private long sendInline(VerbsFrame frame, MemorySegment source, long offset, long remaining) {
    int bytes = (int) Math.min(remaining, VerbsFrame.PAYLOAD_BYTES);
    SegmentCopy.copy(source, offset, frame.memory(), frame.payloadOffset(), bytes);
    frame.setWord(3, bytes);
    sent++;
    link.postPart(VerbsFrame.INLINE, bytes);
    context.byteCounts().add(ByteCounts.Way.SENT_INLINE, bytes);
    return bytes;
  }

  private long offerDirect(VerbsFrame frame, Registration arena, long address, long bytes) {
    offer(frame, VerbsFrame.OFFER_DIRECT, arena, address, bytes);
    context.byteCounts().add(ByteCounts.Way.SENT_DIRECT, bytes);
    return bytes;
  }

  private long offerStaged(VerbsFrame frame, MemorySegment source, long offset, long remaining) {
    Outgoing part = part(sent);
    FramePool pool = context.pool();
    FramePool.Need need = heldFrames == 0 ? FramePool.Need.ONLY : FramePool.Need.MORE;
    // The holder is still full if the last copy threw.
    pool.give(part.frame);
    if (unreadStagedBytes >= stagingWindow
        || !pool.take(part.frame, Math.min(remaining, stagingWindow / 2), need)) {
      return 0;
    }
    Registration slab = pool.slab(part.frame);
    long bytes = Math.min(remaining, part.frame.capacity());
    SegmentCopy.copy(source, offset, slab.memory(), part.frame.offset(), bytes);
    heldFrames++;
    part.stagedBytes = bytes;
    unreadStagedBytes += bytes;
    offer(frame, VerbsFrame.OFFER_STAGED, slab, slab.address(part.frame.offset()), bytes);
    context.byteCounts().add(ByteCounts.Way.SENT_STAGED, bytes);
    return bytes;
  }

  private void offer(VerbsFrame frame, int kind, Registration memory, long address, long bytes) {
    Outgoing part = part(sent++);
    part.memory = memory;
    part.address = address;
    part.bytes = bytes;
    offers++;
    frame.setWord(3, bytes);
    frame.setWord(4, willBePeeked ? 1 : 0);
    link.postPart(kind, Long.BYTES);
  }

  private void withdraw(Outgoing part) {
    if (part.memory != null) {
      part.memory = null;
      offers--;
      heldFrames -= part.stagedBytes > 0 ? 1 : 0;
    }
    if (part.frame.isHeld()) {
      context.pool().give(part.frame);
    }
  }

  private Outgoing part(long number) {
    return parts[Math.floorMod(number, PARTS)];
  }
}
