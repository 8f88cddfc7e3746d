package dev.weft.cli.perf;

import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import java.util.Optional;

/** The kinds of memory that {@code --memory} can choose for a test's buffers. */
enum BufferKind {
  ARENA,
  PRIVATE,
  HEAP,
  PINNED,
  MANAGED,
  DEVICE;

  /** A source of buffers, which live until it is closed. */
  interface Pool extends AutoCloseable {
    MemorySegment allocate(long bytes);

    /** Copies between a buffer and the heap. The test touches its buffers in no other way. */
    default void copy(MemorySegment from, MemorySegment to) {
      to.copyFrom(from);
    }

    /** How the latest call on these buffers ran, if they are device memory. */
    default Optional<String> lastPath() {
      return Optional.empty();
    }

    @Override
    default void close() {}
  }

  String label() {
    return name().toLowerCase(Locale.ROOT);
  }

  Pool open(Group group, PerfPlan plan) {
    return switch (this) {
      case ARENA -> new ArenaPool(group.newArena());
      case PRIVATE -> new ArenaPool(Arena.ofShared());
      case HEAP -> HeapPool.of(plan);
      case PINNED, MANAGED, DEVICE -> CudaPool.open(this, group);
    };
  }

  private record ArenaPool(Arena arena) implements Pool {
    @Override
    public MemorySegment allocate(long bytes) {
      return arena.allocate(bytes, 4096);
    }

    @Override
    public void close() {
      arena.close();
    }
  }
}
