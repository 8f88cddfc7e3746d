package dev.weft.internal.algorithm;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Native working memory that is allocated on first use and freed with its group. */
final class ScratchBuffer implements AutoCloseable {
  private final long bytes;
  private @Nullable Arena arena;
  private MemorySegment memory = MemorySegment.NULL;

  ScratchBuffer(long bytes) {
    this.bytes = bytes;
  }

  MemorySegment get() {
    if (arena == null) {
      arena = Arena.ofShared();
      memory = arena.allocate(bytes, 64);
    }
    return memory;
  }

  @Override
  public void close() {
    if (arena != null) {
      // First, since a close that runs out of heap cannot be repeated.
      Arena open = arena;
      arena = null;
      open.close();
    }
  }
}
