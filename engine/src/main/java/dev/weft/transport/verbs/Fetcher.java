package dev.weft.transport.verbs;

import org.jspecify.annotations.Nullable;

/**
 * Cuts a link's offered parts into pieces, gives each a place, and asks for them in order. The
 * pieces form a ring: unread, then not yet known to have landed, then free.
 */
final class Fetcher {
  private static final int PIECES = 64;

  private final FramePool pool;
  private final int cables;
  private final long frameWindow;
  private final Piece[] pieces = new Piece[PIECES];

  private long read;
  private long landed;
  private long planned;
  private long partsLanded;
  private long frameBytes;

  /** The first part that is not wholly planned, and how much of it is. */
  private long nextPart;

  private long nextOffset;

  Fetcher(VerbsLink link, FramePool pool, int cables, long frameWindow) {
    this.pool = pool;
    this.cables = cables;
    this.frameWindow = frameWindow;
    for (int i = 0; i < PIECES; i++) {
      pieces[i] = new Piece(link);
    }
  }

  long nextPart() {
    return nextPart;
  }

  /** Passes over the next part, which needs no fetching. */
  void skip() {
    nextPart++;
  }

  /** Plans one more piece of the next part, straight into a message's place at {@code base}. */
  boolean planDirect(Part part, Registration target, long base) {
    if (planned - read == PIECES) {
      return false;
    }
    long address = base + part.offsetInMessage + nextOffset;
    add(part, target, address, Math.min(shareOfCable(part), BulkChannel.LARGEST_PIECE));
    return true;
  }

  /** Plans one more piece of the next part, into a staging frame. */
  boolean planFramed(Part part, boolean awaited) {
    // Staged parts are bounded by the sender's window, and it counts on their being taken.
    boolean full = frameBytes >= frameWindow && part.kind == Header.OFFER_LENT;
    if (planned - read == PIECES || full) {
      return false;
    }
    FramePool.Need need = planned == read ? FramePool.Need.ONLY : FramePool.Need.MORE;
    long wanted = Math.min(shareOfCable(part), Long.highestOneBit(frameWindow / (2L * cables)));
    wanted = Math.min(Math.max(wanted, FramePool.SMALLEST), part.bytes - nextOffset);
    FramePool.Frame frame = piece(planned).frame;
    if (!pool.take(frame, wanted, awaited ? need : FramePool.Need.AHEAD)) {
      return false;
    }
    frameBytes += frame.capacity();
    Registration slab = pool.slab(frame);
    add(part, slab, slab.address(frame.offset()), Math.min(wanted, frame.capacity()));
    return true;
  }

  /** Asks for every planned piece; false if some must wait for room. */
  boolean request(BulkChannel bulk) {
    for (long number = landed; number < planned; number++) {
      Piece piece = piece(number);
      if (piece.state == Piece.State.WANTED && !bulk.request(piece)) {
        return false;
      }
    }
    return true;
  }

  /** The number of the part after the last offer that has landed with all before it. */
  long partsLanded() {
    for (; landed < planned && piece(landed).state == Piece.State.LANDED; landed++) {
      if (piece(landed).endsPart) {
        partsLanded = piece(landed).part + 1;
      }
    }
    return partsLanded;
  }

  /** The oldest unread piece, if it has landed. */
  @Nullable Piece head() {
    return read < planned && piece(read).state == Piece.State.LANDED ? piece(read) : null;
  }

  void releaseHead() {
    partsLanded();
    Piece piece = piece(read++);
    piece.memory = null;
    if (piece.frame.isHeld()) {
      frameBytes -= piece.frame.capacity();
      pool.give(piece.frame);
    }
  }

  /** Whether the device may still write to a piece's place. */
  boolean isExposed() {
    for (long number = landed; number < planned; number++) {
      if (piece(number).state == Piece.State.REQUESTED) {
        return true;
      }
    }
    return false;
  }

  /** Gives back the frames. The device must have been cut off from them. */
  void close() {
    for (; read < planned; read++) {
      pool.give(piece(read).frame);
    }
    landed = planned;
  }

  private long shareOfCable(Part part) {
    long share = Math.ceilDiv(part.bytes, (long) cables * Fabric.UNIT_BYTES) * Fabric.UNIT_BYTES;
    return Math.max(share, FramePool.SMALLEST);
  }

  private void add(Part part, Registration memory, long address, long mostBytes) {
    Piece piece = piece(planned++);
    piece.memory = memory;
    piece.address = address;
    piece.part = nextPart;
    piece.offsetInPart = nextOffset;
    piece.bytes = (int) Math.min(mostBytes, part.bytes - nextOffset);
    nextOffset += piece.bytes;
    piece.endsPart = nextOffset == part.bytes;
    if (piece.endsPart) {
      nextPart++;
      nextOffset = 0;
    }
    piece.become(Piece.State.WANTED);
  }

  private Piece piece(long number) {
    return pieces[(int) (number % PIECES)];
  }
}
