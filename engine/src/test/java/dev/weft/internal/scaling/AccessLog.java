package dev.weft.internal.scaling;

import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The memory that one rank touches in one call. A {@link CountingClassLoader} sends the engine's
 * accesses to the static methods here.
 */
public final class AccessLog {
  /** Longer copies hold only payload, which nothing here looks at. */
  private static final long LONGEST_REAL_COPY = 2048;

  /** In a ring buffer, a store to the start of a line from here on publishes a slot. */
  private static final int FIRST_SLOT = 4096;

  private static final ThreadLocal<AccessLog> CURRENT = ThreadLocal.withInitial(AccessLog::new);

  record Range(long address, long bytes) {}

  final List<Range> reads = new ArrayList<>();
  final List<Range> writes = new ArrayList<>();

  /** The words of ring buffers that were loaded, however often. */
  final Set<Range> polled = new HashSet<>();

  long messages;

  /** Starts a new log for the calling thread. */
  public static AccessLog begin() {
    CURRENT.remove();
    return CURRENT.get();
  }

  public static void read(MemorySegment segment, long offset, long bytes) {
    CURRENT.get().reads.add(new Range(segment.address() + offset, bytes));
  }

  public static void write(MemorySegment segment, long offset, long bytes) {
    CURRENT.get().writes.add(new Range(segment.address() + offset, bytes));
  }

  public static void copy(
      MemorySegment from, long fromOffset, MemorySegment to, long toOffset, long bytes) {
    read(from, fromOffset, bytes);
    write(to, toOffset, bytes);
    if (bytes <= LONGEST_REAL_COPY) {
      MemorySegment.copy(from, fromOffset, to, toOffset, bytes);
    }
  }

  public static long getLong(ByteBuffer words, int index) {
    CURRENT
        .get()
        .polled
        .add(new Range(MemorySegment.ofBuffer(words).address() + index, Long.BYTES));
    return words.getLong(index);
  }

  public static ByteBuffer putLong(ByteBuffer words, int index, long value) {
    write(MemorySegment.ofBuffer(words), index, Long.BYTES);
    CURRENT.get().messages += index >= FIRST_SLOT && index % 64 == 0 ? 1 : 0;
    return words.putLong(index, value);
  }
}
