package dev.weft.internal.transport.tcp;

import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.Link;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Writes a link's messages to its stream. A message counts as taken once the kernel has all of it.
 */
final class FrameWriter {
  /** With a header, just under the largest packet that the kernel builds. */
  private static final int PACKET_BYTES = 65_408;

  private final StripedStream stream;
  private final SocketBuffer staging;
  private final BufferViews views = new BufferViews();

  private int number;
  private boolean begun;

  /** Bytes of the current message that have been written; negative within its header. */
  private long written;

  /** The part of the staging buffer that is still to be written. */
  private int from;

  private int to;

  FrameWriter(StripedStream stream, SocketBuffer staging) {
    this.stream = stream;
    this.staging = staging;
  }

  /** Answers as {@link Link#send} does. */
  long send(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    if (!begun) {
      Objects.checkFromIndexSize(offset, bytes, source.byteSize());
      if (stream.stripes() == 0) {
        return Link.NOT_BEGUN;
      }
      begin(stamp, extent, source, offset, bytes);
    }
    long enough = written + BufferViews.LARGEST_RANGE;
    while (written < bytes) {
      if (written >= enough || !writeSome(source, offset, bytes)) {
        // An earlier stripe may hold back bytes that the peer needs before it reads this one.
        stream.flush();
        return written < 0 ? Link.NOT_BEGUN : written;
      }
    }
    if (!stream.flush()) {
      // The caller comes back only for a message that is not wholly taken.
      return bytes == 0 ? Link.NOT_BEGUN : bytes - 1;
    }
    begun = false;
    return bytes;
  }

  private void begin(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    // The header shares a write with the odd part of the message, and whole packets follow from
    // the caller's memory. A gathering write would save the copy, but makes garbage.
    long odd = source.isNative() && bytes > PACKET_BYTES ? bytes % PACKET_BYTES : bytes;
    int head = (int) Math.min(odd, staging.capacity - FrameHeader.BYTES);
    MemorySegment frame = staging.segment;
    SegmentCopy.copy(source, offset, frame, FrameHeader.BYTES, head);
    frame.set(FrameHeader.WORD, 0, FrameHeader.mark(stream.stripes(), number++));
    frame.set(FrameHeader.WORD, FrameHeader.STAMP, stamp);
    frame.set(FrameHeader.WORD, FrameHeader.EXTENT, extent);
    frame.set(FrameHeader.WORD, FrameHeader.LENGTH, bytes);
    from = 0;
    to = FrameHeader.BYTES + head;
    written = -FrameHeader.BYTES;
    begun = true;
  }

  private boolean writeSome(MemorySegment source, long offset, long bytes) {
    int count;
    if (from == to && source.isNative()) {
      count = stream.write(views.range(source, offset + written, bytes - written));
    } else {
      if (from == to) {
        int next = (int) Math.min(bytes - written, staging.capacity);
        SegmentCopy.copy(source, offset + written, staging.segment, 0, next);
        from = 0;
        to = next;
      }
      count = stream.write(staging.range(from, to));
      from += count;
    }
    written += count;
    return count > 0;
  }
}
