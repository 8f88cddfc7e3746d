package dev.weft.transport.tcp;

import dev.weft.memory.Bytes;
import dev.weft.transport.Link;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/** Writes messages to a wire. A byte counts as taken only once the kernel has it. */
final class FrameWriter {
  /** With a header, just under the largest packet that the kernel builds. */
  private static final int PACKET_BYTES = 65_408;

  private final Wire wire;
  private final Staging staging;
  private final int stripes;
  private final BufferViews views = new BufferViews();

  private int number;
  private boolean begun;

  /** Bytes of the current message that have been written; negative within its header. */
  private long written;

  /** The part of the staging buffer that is still to be written. */
  private int from;

  private int to;

  FrameWriter(Wire wire, Staging staging, int stripes) {
    this.wire = wire;
    this.staging = staging;
    this.stripes = stripes;
  }

  /** Answers as {@link Link#send} does. */
  long send(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    if (!begun) {
      begin(stamp, extent, source, offset, bytes);
    }
    long enough = written + BufferViews.LARGEST_RANGE;
    while (written < bytes) {
      if (written >= enough || !writeSome(source, offset, bytes)) {
        return written < 0 ? Link.NOT_BEGUN : written;
      }
    }
    begun = false;
    return bytes;
  }

  private void begin(long stamp, long extent, MemorySegment source, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, source.byteSize());
    // The header shares a write with the odd part of the message, and whole packets follow from
    // the caller's memory. A gathering write would save the copy, but makes garbage.
    long odd = source.isNative() && bytes > PACKET_BYTES ? bytes % PACKET_BYTES : bytes;
    int head = (int) Math.min(odd, staging.capacity - Frame.BYTES);
    MemorySegment frame = staging.segment;
    Bytes.copy(source, offset, frame, Frame.BYTES, head);
    frame.set(Frame.WORD, 0, Frame.mark(stripes, number++));
    frame.set(Frame.WORD, Frame.STAMP, stamp);
    frame.set(Frame.WORD, Frame.EXTENT, extent);
    frame.set(Frame.WORD, Frame.LENGTH, bytes);
    from = 0;
    to = Frame.BYTES + head;
    written = -Frame.BYTES;
    begun = true;
  }

  private boolean writeSome(MemorySegment source, long offset, long bytes) {
    int count;
    if (from == to && source.isNative()) {
      count = wire.write(views.range(source, offset + written, bytes - written));
    } else {
      if (from == to) {
        int next = (int) Math.min(bytes - written, staging.capacity);
        Bytes.copy(source, offset + written, staging.segment, 0, next);
        from = 0;
        to = next;
      }
      count = wire.write(staging.range(from, to));
      from += count;
    }
    written += count;
    return count > 0;
  }
}
