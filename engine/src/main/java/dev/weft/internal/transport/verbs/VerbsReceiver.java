package dev.weft.internal.transport.verbs;

import dev.weft.internal.memory.SegmentCopy;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The receiving half of a link. A part that travels inside a frame is copied out as soon as it
 * comes, so that an unread lane holds none of the connection's frames. An offered part is requested
 * once its destination is known.
 */
final class VerbsReceiver {
  /**
   * A staged message up to this size is fetched before its turn. A longer one waits, because it may
   * have a place in an arena.
   */
  static final int LARGEST_FETCHED_AHEAD = 256 << 10;

  private static final int PARTS = VerbsSender.PARTS;

  private final VerbsContext context;
  private final BulkFetcher fetcher;
  private final Arena arena = Arena.ofShared();
  private final MemorySegment inlineBytes =
      arena.allocate((long) PARTS * VerbsFrame.PAYLOAD_BYTES, 64);
  private final MessagePart[] parts = new MessagePart[PARTS];

  private long received;
  private long consumed;
  private long arrivingMessage;
  private long arrivingOffset;
  private long announcedConsumed;
  private long announcedLanded;
  private boolean stagedPartConsumed;

  private final MessagePart current = new MessagePart();
  private boolean reading;
  private long position;

  /** How much of the oldest inline part or chunk has been read. */
  private long offsetInRun;

  VerbsReceiver(VerbsContext context, BulkFetcher fetcher) {
    this.context = context;
    this.fetcher = fetcher;
    for (int i = 0; i < PARTS; i++) {
      parts[i] = new MessagePart();
    }
  }

  void accept(VerbsFrame frame) {
    if (received - consumed == PARTS) {
      throw new FabricException("the peer sent more than its lane has credits for");
    }
    MessagePart part = part(received);
    part.kind = frame.get(VerbsFrame.KIND);
    part.stamp = frame.word(0);
    part.extent = frame.word(1);
    part.messageLength = frame.word(2);
    part.bytes = frame.word(3);
    part.message = arrivingMessage;
    part.offsetInMessage = arrivingOffset;
    arrivingOffset += part.bytes;
    if (arrivingOffset == part.messageLength) {
      arrivingMessage++;
      arrivingOffset = 0;
    }
    if (part.kind == VerbsFrame.INLINE) {
      SegmentCopy.copy(
          frame.memory(), frame.payloadOffset(), inlineBytes, slot(received), part.bytes);
    } else {
      part.early =
          frame.word(4) != 0
              || (part.kind == VerbsFrame.OFFER_STAGED
                  && part.messageLength <= LARGEST_FETCHED_AHEAD);
    }
    received++;
  }

  /** Makes the next message the current one, if it has begun to arrive. */
  boolean begin() {
    if (!reading && consumed < received) {
      MessagePart first = part(consumed);
      current.message = first.message;
      current.stamp = first.stamp;
      current.extent = first.extent;
      current.messageLength = first.messageLength;
      reading = true;
      position = 0;
    }
    return reading;
  }

  MessagePart current() {
    return current;
  }

  long remaining() {
    return current.messageLength - position;
  }

  /** Plans the current message into the place for its remaining bytes. */
  void fetchInto(MemorySegment target, long offset) {
    MessagePart next = nextToPlan();
    if (next == null) {
      return;
    }
    Registration memory = context.arenas().find(target);
    if (memory == null) {
      fetchIntoFrames();
      return;
    }
    long base = target.address() + offset - position;
    while (next != null
        && next.message == current.message
        && fetcher.planDirect(next, memory, base)) {
      next = nextToPlan();
    }
  }

  /** Plans the current message into frames. */
  void fetchIntoFrames() {
    MessagePart next = nextToPlan();
    while (next != null && next.message == current.message && fetcher.planFramed(next, true)) {
      next = nextToPlan();
    }
  }

  /** Fetches the offers that need not wait for the reader: all that are staged, if {@code idle}. */
  void fetchAhead(boolean idle) {
    for (MessagePart next = nextToPlan(); next != null; next = nextToPlan()) {
      boolean wanted = next.early || (idle && next.kind == VerbsFrame.OFFER_STAGED);
      if (!wanted || !fetcher.planFramed(next, false)) {
        return;
      }
    }
  }

  /** How many of the current message's next bytes lie together, ready to be read. */
  long available() {
    if (remaining() == 0 || consumed == received) {
      return 0;
    }
    if (isInline()) {
      return part(consumed).bytes - offsetInRun;
    }
    BulkChunk chunk = fetcher.head();
    return chunk == null ? 0 : chunk.bytes - offsetInRun;
  }

  /** Whether the next unread part is an offered one, behind which more may be under way. */
  boolean isFetching() {
    return consumed < received && !isInline();
  }

  /** The memory in which the {@link #available} bytes lie. */
  MemorySegment memory() {
    return isInline() ? inlineBytes : head().memory().memory();
  }

  long offset() {
    return (isInline() ? slot(consumed) : head().frame.offset()) + offsetInRun;
  }

  /** Copies what is available, unless the device has put it there already. */
  long moveTo(MemorySegment target, long offset, long most) {
    long moved = 0;
    for (long run = Math.min(available(), most); run > 0; ) {
      boolean direct = !isInline() && !head().frame.isHeld();
      if (!direct) {
        SegmentCopy.copy(memory(), offset(), target, offset + moved, run);
      }
      advance(run, direct ? ByteCounts.Way.RECEIVED_DIRECT : ByteCounts.Way.RECEIVED_STAGED);
      moved += run;
      run = Math.min(available(), most - moved);
    }
    return moved;
  }

  /** Passes over available bytes; {@code way} is how they count unless they are inline. */
  void advance(long bytes, ByteCounts.Way way) {
    position += bytes;
    offsetInRun += bytes;
    context.byteCounts().add(isInline() ? ByteCounts.Way.RECEIVED_INLINE : way, bytes);
    if (isInline()) {
      if (offsetInRun == part(consumed).bytes) {
        endPart();
      }
    } else if (offsetInRun == head().bytes) {
      boolean endsPart = head().endsPart;
      fetcher.releaseHead();
      offsetInRun = 0;
      if (endsPart) {
        endPart();
      }
    }
  }

  void finish() {
    if (current.messageLength == 0) {
      endPart();
    }
    reading = false;
  }

  /** Whether the sender may be waiting for the lane's counts. */
  boolean owesAcknowledgement() {
    return fetcher.partsLanded() != announcedLanded
        || stagedPartConsumed
        || consumed - announcedConsumed >= PARTS / 2;
  }

  void acknowledgeIn(VerbsFrame frame) {
    announcedConsumed = consumed;
    announcedLanded = fetcher.partsLanded();
    stagedPartConsumed = false;
    frame.set(VerbsFrame.CONSUMED, consumed);
    frame.set(VerbsFrame.LANDED, Math.max(announcedLanded, consumed));
  }

  void close() {
    arena.close();
  }

  private @Nullable MessagePart nextToPlan() {
    while (fetcher.nextPart() < received) {
      MessagePart part = part(fetcher.nextPart());
      if (part.kind != VerbsFrame.INLINE) {
        return part;
      }
      fetcher.skip();
    }
    return null;
  }

  private void endPart() {
    if (fetcher.nextPart() == consumed) {
      fetcher.skip();
    }
    stagedPartConsumed |= part(consumed).kind == VerbsFrame.OFFER_STAGED;
    consumed++;
    offsetInRun = 0;
  }

  private boolean isInline() {
    return part(consumed).kind == VerbsFrame.INLINE;
  }

  private BulkChunk head() {
    return Objects.requireNonNull(fetcher.head());
  }

  private MessagePart part(long number) {
    return parts[(int) (number % PARTS)];
  }

  private static long slot(long number) {
    return (number % PARTS) * VerbsFrame.PAYLOAD_BYTES;
  }
}
