package dev.weft.internal.transport.tcp;

import dev.weft.internal.config.TcpSettings;
import dev.weft.internal.memory.SegmentCopy;
import dev.weft.internal.transport.LinkException;
import java.lang.foreign.MemorySegment;
import java.util.Objects;

/**
 * Reads a link's messages from its stream. The methods are the receiving half of {@link
 * dev.weft.internal.transport.Link}. No received length decides how much memory is used.
 */
final class FrameReader {
  /** Up to this size, copying a message from staging costs less than a second system call. */
  private static final int SMALL_BYTES = 10 << 10;

  private final StripedStream stream;
  private final SocketBuffer staging;
  private final int peer;
  private final BufferViews views = new BufferViews();

  private int number;
  private boolean current;
  private long stamp;
  private long extent;
  private long length;
  private long remaining;

  /** The unread part of the staging buffer, which may reach into later messages. */
  private int from;

  private int to;

  FrameReader(StripedStream stream, SocketBuffer staging, int peer) {
    this.stream = stream;
    this.staging = staging;
    this.peer = peer;
  }

  boolean arrived() {
    if (current) {
      return true;
    }
    if (to - from < FrameHeader.BYTES) {
      fill(FrameHeader.BYTES + SMALL_BYTES);
      if (to - from < FrameHeader.BYTES) {
        return false;
      }
    }
    MemorySegment frame = staging.segment;
    long mark = frame.get(FrameHeader.WORD, from);
    long bytes = frame.get(FrameHeader.WORD, from + FrameHeader.LENGTH);
    if (mark != FrameHeader.mark(stream.stripes(), number) || bytes < 0) {
      throw refusal(mark, bytes);
    }
    stamp = frame.get(FrameHeader.WORD, from + FrameHeader.STAMP);
    extent = frame.get(FrameHeader.WORD, from + FrameHeader.EXTENT);
    length = bytes;
    remaining = bytes;
    from += FrameHeader.BYTES;
    number++;
    current = true;
    return true;
  }

  long stamp() {
    return stamp;
  }

  long extent() {
    return extent;
  }

  long length() {
    return length;
  }

  long receive(MemorySegment target, long offset, long bytes) {
    long wanted = Math.min(bytes, remaining);
    Objects.checkFromIndexSize(offset, wanted, target.byteSize());
    long moved = takeStaged(target, offset, wanted);
    if (moved == wanted) {
      return moved;
    }
    if (target.isNative() && !target.isReadOnly()) {
      int count = stream.read(views.range(target, offset + moved, wanted - moved));
      remaining -= count;
      return moved + count;
    }
    fill(remaining);
    return moved + takeStaged(target, offset + moved, wanted - moved);
  }

  long peek() {
    if (to - from < Math.min(remaining, Long.BYTES)) {
      fill(remaining);
    }
    int staged = to - from;
    return staged >= remaining ? remaining : staged & -Long.BYTES;
  }

  MemorySegment peeked() {
    return staging.segment;
  }

  long peekedOffset() {
    return from;
  }

  void consume(long bytes) {
    if (bytes < 0 || bytes > Math.min(remaining, to - from)) {
      throw new IllegalArgumentException(bytes + " bytes consumed, which is more than was lent");
    }
    from += (int) bytes;
    remaining -= bytes;
  }

  void finish() {
    if (!current || remaining != 0) {
      throw new IllegalStateException("There is no message that has been read to its end");
    }
    current = false;
  }

  private long takeStaged(MemorySegment target, long offset, long bytes) {
    long count = Math.min(bytes, to - from);
    if (count > 0) {
      SegmentCopy.copy(staging.segment, from, target, offset, count);
      consume(count);
    }
    return count;
  }

  /** Reads until up to {@code wanted} bytes are staged. Less than a header is staged before. */
  private void fill(long wanted) {
    if (from > 0) {
      SegmentCopy.copy(staging.segment, from, staging.segment, 0, to - from);
      to -= from;
      from = 0;
    }
    to += stream.read(staging.range(to, (int) Math.min(wanted, staging.capacity)));
  }

  private LinkException refusal(long mark, long bytes) {
    int stripes = stream.stripes();
    int theirs = FrameHeader.stripes(mark);
    if (theirs != stripes && mark == FrameHeader.mark(theirs, 0) && number == 0) {
      return new LinkException(
          peer,
          TcpSettings.STRIPES
              + (" is " + theirs + " on rank " + peer + " but " + stripes + " here;")
              + " set it to the same value on every rank");
    }
    return new LinkException(
        peer,
        ("rank " + peer + " sent a malformed TCP frame (mark " + Long.toHexString(mark))
            + (", length " + bytes + "); check that all ranks run the same version of Weft"));
  }
}
