package dev.weft.internal.algorithm;

import dev.weft.internal.transport.GroupMemory;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.Window;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A link that is as awkward as the contract allows: it has room for little, takes and gives odd
 * amounts, and reads a lent source only when the receiver asks. It also counts.
 */
final class SimulatedLink implements Link {
  private static final long PIECE_BYTES = 3000;
  private static final int ROOM_IN_PIECES = 2;

  private record Piece(
      long stamp, long extent, long length, MemorySegment bytes, boolean lent, long step) {}

  /** A host that has no shared memory left for arenas or stages. */
  private static final class NothingShared implements Window {
    @Override
    public long handleOf(MemorySegment buffer) {
      return NONE;
    }

    @Override
    public long offsetOf(MemorySegment buffer) {
      throw new AssertionError("a buffer without a handle has no offset");
    }

    @Override
    public MemorySegment view(long handle) {
      throw new AssertionError("no handle was given out");
    }

    @Override
    public GroupMemory openGroupMemory() {
      return new NoSecondStage();
    }

    @Override
    public void verify() {}

    @Override
    public long pageBytes() {
      return 4096;
    }

    @Override
    public void cutOff(MemorySegment buffer) {}
  }

  /** All ranks but one get a stage, which none may use. */
  private static final class NoSecondStage implements GroupMemory {
    @Override
    public int member() {
      return 0;
    }

    @Override
    public long create(long bytes) {
      return 1;
    }

    @Override
    public MemorySegment join(int creator, long handle, long partOffset, long partBytes) {
      return partOffset == partBytes ? null : MemorySegment.NULL;
    }

    @Override
    public void reportShortage() {}

    @Override
    public void withdraw() {}

    @Override
    public MemorySegment view(int owner, long handle) {
      throw new AssertionError("no handle was given out");
    }

    @Override
    public void close() {}
  }

  /** One direction. */
  static final class Wire {
    private final Queue<Piece> pieces = new ConcurrentLinkedQueue<>();
    private final AtomicLong lent = new AtomicLong();
  }

  /**
   * What one rank has done. A message's step is one more than the latest that its sender had got.
   */
  static final class Tally {
    long sentBytes;
    long bytesToOtherHosts;
    long bytesFromOtherHosts;
    long steps;
    int links;
  }

  private final Wire out;
  private final Wire in;
  private final Tally tally;
  private final boolean leavesHost;
  private final boolean isLong;
  private long taken = NOT_BEGUN;
  private long read;
  private long readOfPiece;
  private Piece current;
  private MemorySegment staging;

  SimulatedLink(Wire out, Wire in, Tally tally, boolean leavesHost, boolean isLong) {
    this.out = out;
    this.in = in;
    this.tally = tally;
    this.leavesHost = leavesHost;
    this.isLong = isLong;
    tally.links++;
  }

  @Override
  public long send(
      long stamp, long extent, MemorySegment source, long offset, long bytes, boolean zeroCopy) {
    if (out.pieces.size() >= ROOM_IN_PIECES) {
      return taken;
    }
    long start = Math.max(taken, 0);
    long length = zeroCopy ? bytes : Math.min(PIECE_BYTES, bytes - start);
    MemorySegment piece = source.asSlice(offset + start, length);
    if (zeroCopy) {
      out.lent.incrementAndGet();
    } else {
      piece = MemorySegment.ofArray(new byte[(int) length]).copyFrom(piece);
    }
    out.pieces.add(new Piece(stamp, extent, bytes, piece, zeroCopy, tally.steps + 1));
    tally.sentBytes += length;
    tally.bytesToOtherHosts += leavesHost ? length : 0;
    taken = start + length == bytes ? NOT_BEGUN : start + length;
    return start + length;
  }

  @Override
  public boolean drained() {
    return out.lent.get() == 0;
  }

  @Override
  public boolean arrived() {
    if (current == null) {
      current = in.pieces.peek();
    }
    return current != null;
  }

  @Override
  public long stamp() {
    return current.stamp;
  }

  @Override
  public long extent() {
    return current.extent;
  }

  @Override
  public long length() {
    return current.length;
  }

  @Override
  public long receive(MemorySegment target, long offset, long bytes) {
    if (bytes != current.length - read) {
      throw new AssertionError("receive() must be given the place for all that remains");
    }
    long ready = peek();
    if (ready > 0) {
      MemorySegment.copy(staging, 0, target, offset, ready);
      consume(ready);
    }
    return ready;
  }

  @Override
  public long peek() {
    Piece piece = in.pieces.peek();
    if (piece == null) {
      return 0;
    }
    if (staging == null) {
      staging = Arena.ofAuto().allocate(8 * PIECE_BYTES);
    }
    long ready = Math.min(staging.byteSize(), piece.bytes.byteSize() - readOfPiece);
    MemorySegment.copy(piece.bytes, readOfPiece, staging, 0, ready);
    return ready;
  }

  @Override
  public MemorySegment peeked() {
    return staging;
  }

  @Override
  public long peekedOffset() {
    return 0;
  }

  @Override
  public void consume(long bytes) {
    read += bytes;
    readOfPiece += bytes;
    if (bytes % 8 != 0 && read != current.length) {
      throw new AssertionError("consumed " + bytes + " bytes in the middle of a message");
    }
    if (read < current.length && readOfPiece == in.pieces.element().bytes.byteSize()) {
      dropPiece();
    }
  }

  @Override
  public void finish() {
    if (read != current.length) {
      throw new AssertionError("finished a message that was not read");
    }
    tally.bytesFromOtherHosts += leavesHost ? read : 0;
    tally.steps = Math.max(tally.steps, current.step);
    dropPiece();
    current = null;
    read = 0;
  }

  @Override
  public boolean isLong() {
    return isLong;
  }

  @Override
  public Window window() {
    return new NothingShared();
  }

  @Override
  public void sever() {}

  @Override
  public void close() {}

  private void dropPiece() {
    readOfPiece = 0;
    if (in.pieces.remove().lent) {
      in.lent.decrementAndGet();
    }
  }
}
