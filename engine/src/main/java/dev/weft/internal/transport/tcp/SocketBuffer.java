package dev.weft.internal.transport.tcp;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;

/**
 * A link's own native memory, as a buffer for socket calls and as a segment for copies and
 * reductions.
 */
final class SocketBuffer {
  private static final int CACHE_LINE = 64;

  final MemorySegment segment;
  final int capacity;
  private final ByteBuffer buffer;

  SocketBuffer(int capacity) {
    this.buffer = ByteBuffer.allocateDirect(capacity + 2 * CACHE_LINE).alignedSlice(CACHE_LINE);
    this.segment = MemorySegment.ofBuffer(buffer);
    this.capacity = capacity;
  }

  ByteBuffer range(int from, int to) {
    return buffer.limit(to).position(from);
  }
}
