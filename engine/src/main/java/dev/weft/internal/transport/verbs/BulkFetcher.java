package dev.weft.internal.transport.verbs;

import org.jspecify.annotations.Nullable;

/**
 * Cuts the parts that a link's peer has offered into chunks, gives each chunk a destination, and
 * requests them in order. A chunk is first planned, then landed (its bytes have arrived), and then
 * read; three counters over a circular array say how many have got that far.
 */
final class BulkFetcher {
  private static final int CHUNKS = 64;

  private final FramePool pool;
  private final int cables;
  private final long frameWindow;
  private final BulkChunk[] chunks = new BulkChunk[CHUNKS];

  private long read;
  private long landed;
  private long planned;
  private long partsLanded;
  private long frameBytes;

  /** The first part that is not wholly planned, and how much of it is. */
  private long nextPart;

  private long nextOffset;

  BulkFetcher(VerbsLink link, FramePool pool, int cables, long frameWindow) {
    this.pool = pool;
    this.cables = cables;
    this.frameWindow = frameWindow;
    for (int i = 0; i < CHUNKS; i++) {
      chunks[i] = new BulkChunk(link);
    }
  }

  long nextPart() {
    return nextPart;
  }

  /** Passes over the next part, which needs no fetching. */
  void skip() {
    nextPart++;
  }

  /** Plans one more chunk of the next part, straight into a message's place at {@code base}. */
  boolean planDirect(MessagePart part, Registration target, long base) {
    if (planned - read == CHUNKS) {
      return false;
    }
    long address = base + part.offsetInMessage + nextOffset;
    add(part, target, address, Math.min(shareOfCable(part), BulkChannel.LARGEST_CHUNK));
    return true;
  }

  /** Plans one more chunk of the next part, into a staging frame. */
  boolean planFramed(MessagePart part, boolean awaited) {
    // Staged parts are bounded by the sender's window, and it counts on their being taken.
    boolean full = frameBytes >= frameWindow && part.kind == VerbsFrame.OFFER_DIRECT;
    if (planned - read == CHUNKS || full) {
      return false;
    }
    FramePool.Need need = planned == read ? FramePool.Need.ONLY : FramePool.Need.MORE;
    long wanted = Math.min(shareOfCable(part), Long.highestOneBit(frameWindow / (2L * cables)));
    wanted = Math.min(Math.max(wanted, FramePool.SMALLEST), part.bytes - nextOffset);
    FramePool.Frame frame = chunk(planned).frame;
    if (!pool.take(frame, wanted, awaited ? need : FramePool.Need.AHEAD)) {
      return false;
    }
    frameBytes += frame.capacity();
    Registration slab = pool.slab(frame);
    add(part, slab, slab.address(frame.offset()), Math.min(wanted, frame.capacity()));
    return true;
  }

  /** Asks for every planned chunk; false if some must wait for room. */
  boolean request(BulkChannel bulk) {
    for (long number = landed; number < planned; number++) {
      BulkChunk chunk = chunk(number);
      if (chunk.state == BulkChunk.State.WANTED && !bulk.request(chunk)) {
        return false;
      }
    }
    return true;
  }

  /** The number of the part after the last offer that has landed with all before it. */
  long partsLanded() {
    for (; landed < planned && chunk(landed).state == BulkChunk.State.LANDED; landed++) {
      if (chunk(landed).endsPart) {
        partsLanded = chunk(landed).part + 1;
      }
    }
    return partsLanded;
  }

  /** The oldest unread chunk, if it has landed. */
  @Nullable BulkChunk head() {
    return read < planned && chunk(read).state == BulkChunk.State.LANDED ? chunk(read) : null;
  }

  void releaseHead() {
    partsLanded();
    BulkChunk chunk = chunk(read++);
    chunk.memory = null;
    if (chunk.frame.isHeld()) {
      frameBytes -= chunk.frame.capacity();
      pool.give(chunk.frame);
    }
  }

  /** Whether the device may still write to a chunk's place. */
  boolean isExposed() {
    for (long number = landed; number < planned; number++) {
      if (chunk(number).state == BulkChunk.State.REQUESTED) {
        return true;
      }
    }
    return false;
  }

  /** Gives back the frames. The device must have been cut off from them. */
  void close() {
    for (; read < planned; read++) {
      pool.give(chunk(read).frame);
    }
    landed = planned;
  }

  private long shareOfCable(MessagePart part) {
    long share = Math.ceilDiv(part.bytes, (long) cables * Fabric.UNIT_BYTES) * Fabric.UNIT_BYTES;
    return Math.max(share, FramePool.SMALLEST);
  }

  private void add(MessagePart part, Registration memory, long address, long mostBytes) {
    BulkChunk chunk = chunk(planned++);
    chunk.memory = memory;
    chunk.address = address;
    chunk.part = nextPart;
    chunk.offsetInPart = nextOffset;
    chunk.bytes = (int) Math.min(mostBytes, part.bytes - nextOffset);
    nextOffset += chunk.bytes;
    chunk.endsPart = nextOffset == part.bytes;
    if (chunk.endsPart) {
      nextPart++;
      nextOffset = 0;
    }
    chunk.become(BulkChunk.State.WANTED);
  }

  private BulkChunk chunk(long number) {
    return chunks[(int) (number % CHUNKS)];
  }
}
