package dev.weft.internal.transport.tcp;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Byte buffers over native segments, which sockets need, without making one for each call.
 *
 * <p>A view covers a whole stretch of addresses, so every slice of an arena finds the same few. It
 * has the segment's scope, so the arena cannot be closed under a system call, and a closed or
 * confined arena is refused as usual. For one thread at a time.
 */
final class BufferViews {
  /** The most that one system call is asked to move. */
  static final int LARGEST_RANGE = 4 << 20;

  private static final long STRETCH = 1L << 30;
  private static final int KEPT = 32;

  private final @Nullable View[] views = new View[KEPT];
  private int oldest;

  /** A buffer whose remaining bytes are the start of the range, or all of it. */
  ByteBuffer range(MemorySegment segment, long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, segment.byteSize());
    long address = segment.address() + offset;
    int length = (int) Math.min(bytes, LARGEST_RANGE);
    for (View view : views) {
      if (view != null && view.covers(segment.scope(), address, length)) {
        ByteBuffer buffer = view.get();
        if (buffer != null) {
          return view.select(buffer, address, length);
        }
      }
    }
    MemorySegment stretch = stretchAround(segment, offset);
    ByteBuffer buffer = stretch.asByteBuffer();
    View view = new View(stretch, buffer);
    views[oldest] = view;
    oldest = (oldest + 1) % KEPT;
    return view.select(buffer, address, length);
  }

  @SuppressWarnings("restricted")
  private static MemorySegment stretchAround(MemorySegment segment, long offset) {
    long start = (segment.address() + offset) & -STRETCH;
    try {
      return MemorySegment.ofAddress(start)
          .reinterpret(STRETCH + LARGEST_RANGE, new ScopeOnly(segment.scope()), null);
    } catch (IllegalCallerException withoutNativeAccess) {
      return segment.asSlice(offset, Math.min(segment.byteSize() - offset, STRETCH));
    }
  }

  /** Weak, so that a view does not keep an automatic arena's memory from being freed. */
  private static final class View extends WeakReference<ByteBuffer> {
    private final WeakReference<MemorySegment.Scope> scope;
    private final long start;
    private final long end;

    View(MemorySegment stretch, ByteBuffer buffer) {
      super(buffer);
      this.scope = new WeakReference<>(stretch.scope());
      this.start = stretch.address();
      this.end = start + stretch.byteSize();
    }

    boolean covers(MemorySegment.Scope wanted, long address, int length) {
      return address >= start && address + length <= end && scope.refersTo(wanted);
    }

    ByteBuffer select(ByteBuffer buffer, long address, int length) {
      int from = (int) (address - start);
      return buffer.limit(from + length).position(from);
    }
  }

  /** Lets a new segment be given an existing scope. */
  private record ScopeOnly(MemorySegment.Scope scope) implements Arena {
    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {
      throw new UnsupportedOperationException();
    }
  }
}
