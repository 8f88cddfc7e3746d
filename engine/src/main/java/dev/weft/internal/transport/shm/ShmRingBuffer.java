package dev.weft.internal.transport.shm;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.os.Pages;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The memory of one direction of a link. Every access to it, and every fence, is in this class.
 *
 * <pre>
 *    0  slots consumed   written by the reader, read when the ring looks full
 *  128  writer's state
 *  256  reader's state
 * 4096  64 slots, each one cache line: control, stamp, extent, length, 32 bytes of body
 * 8192  the payload area
 * </pre>
 *
 * A control word holds the slot's number, counted from 1, and its kind. Storing it publishes the
 * slot. A body holds a whole short message, or the handle and offset of one that the reader takes
 * from the writer's arena (a reference). Other messages are cut into pieces in the payload area,
 * with one slot for each piece.
 */
final class ShmRingBuffer {
  static final long CONSUMED = 0;
  static final long WRITER_STATE = 128;
  static final long READER_STATE = 256;

  /** The states of an end. */
  static final long NEW = 0;

  static final long OPEN = 1;
  static final long CLOSED = 2;
  static final long SEVERED = 3;

  /** The fields of a slot, after its control word. */
  static final long STAMP = 8;

  static final long EXTENT = 16;
  static final long LENGTH = 24;
  static final long BODY = 32;
  static final long BODY_BYTES = 32;

  /** The kinds of slot. */
  static final int INLINE = 1;

  static final int FIRST_PIECE = 2;
  static final int NEXT_PIECE = 3;
  static final int REFERENCE = 4;

  static final int SLOTS = 64;
  static final long PAYLOAD = 8192;

  private static final long FIRST_SLOT = 4096;
  private static final long CACHE_LINE = 64;
  private static final long LARGEST_PIECE = 32 << 10;
  private static final long SMALLEST_AREA = 16 << 10;
  private static final long LARGEST_AREA = 512 << 10;

  /** What one rank's inbound payload areas of one lane may add up to. */
  private static final long LANE_BUDGET = 2 << 20;

  final MemorySegment segment;

  /** The size of the payload area, a power of two. */
  final long areaBytes;

  final long pieceBytes;

  /**
   * The words before the payload. With fences, a buffer orders accesses as a segment's handle
   * would, but is faster before it is compiled, and quicker to compile.
   */
  private final ByteBuffer words;

  ShmRingBuffer(long address, long areaBytes) {
    this.segment = Pages.at(address, PAYLOAD + areaBytes);
    this.areaBytes = areaBytes;
    this.pieceBytes = Math.min(LARGEST_PIECE, areaBytes / 4);
    this.words = Pages.at(address, PAYLOAD).asByteBuffer().order(ByteOrder.nativeOrder());
  }

  static long areaBytesFor(int members) {
    long share = Long.highestOneBit(LANE_BUDGET / Math.max(1, members - 1));
    return Math.clamp(share, SMALLEST_AREA, LARGEST_AREA);
  }

  /** Where the slot that is used after {@code count} others lies. */
  static long slot(long count) {
    return FIRST_SLOT + (count & (SLOTS - 1)) * CACHE_LINE;
  }

  static long control(long count, int kind) {
    return ((count + 1) << 8) | kind;
  }

  /** Where in the endless stream of payload a piece starts. A piece never wraps round. */
  long pieceStart(long previousEnd, long bytes) {
    long start = Pages.roundUp(previousEnd, CACHE_LINE);
    boolean fits = (start & (areaBytes - 1)) + bytes <= areaBytes;
    return fits ? start : Pages.roundUp(start, areaBytes);
  }

  long payloadOffset(long position) {
    return PAYLOAD + (position & (areaBytes - 1));
  }

  long load(long offset) {
    return words.getLong((int) offset);
  }

  long loadAcquire(long offset) {
    long value = words.getLong((int) offset);
    VarHandle.acquireFence();
    return value;
  }

  /** A load that no earlier load can come after. */
  long loadAfterReads(long offset) {
    VarHandle.acquireFence();
    return loadAcquire(offset);
  }

  void store(long offset, long value) {
    words.putLong((int) offset, value);
  }

  void storeRelease(long offset, long value) {
    VarHandle.releaseFence();
    words.putLong((int) offset, value);
  }

  /** A releasing store that no later store can come before. */
  void storeBeforeWrites(long offset, long value) {
    storeRelease(offset, value);
    VarHandle.fullFence();
  }

  void copyIn(MemorySegment source, long sourceOffset, long offset, long bytes) {
    SegmentCopy.copy(source, sourceOffset, segment, offset, bytes);
  }

  void copyOut(long offset, MemorySegment target, long targetOffset, long bytes) {
    SegmentCopy.copy(segment, offset, target, targetOffset, bytes);
  }
}
