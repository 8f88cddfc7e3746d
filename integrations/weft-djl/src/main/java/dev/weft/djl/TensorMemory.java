package dev.weft.djl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weft.Group;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SegmentAllocator;
import java.lang.invoke.MethodHandle;

/**
 * Arena memory that PyTorch's tensors point into. PyTorch cannot be told that memory is gone, and a
 * program may keep a gradient, or a view of one, for as long as it likes. So the memory is given
 * back without its addresses: whoever still reads them finds zeros, as after any step.
 */
final class TensorMemory implements SegmentAllocator, AutoCloseable {
  /** A multiple of the page size on every Linux. */
  private static final int PAGE = 64 << 10;

  private static final MemorySegment ZEROS = MemorySegment.ofArray(new long[PAGE / Long.BYTES]);
  private static final int MADV_REMOVE = 9;
  private static final MethodHandle MADVISE = linkMadvise();

  private final Arena arena;
  private MemorySegment pages = MemorySegment.NULL;

  TensorMemory(Group group) {
    arena = group.newReservedArena();
  }

  /** The buckets of each new group get the same memory, so that the tensors need not move. */
  @Override
  public synchronized MemorySegment allocate(long bytes, long alignment) {
    if (pages.byteSize() == 0) {
      pages = arena.allocate(Math.ceilDiv(bytes, PAGE) * PAGE, Math.max(alignment, PAGE));
    }
    return pages.asSlice(0, bytes);
  }

  synchronized void clear() {
    pages.fill((byte) 0);
  }

  /** Frees the pages if they are all zeros. They read the same afterwards, and can be written. */
  synchronized void trim() {
    if (arena.scope().isAlive() && isZero(pages)) {
      discard(pages);
    }
  }

  /** Frees everything but the addresses, which cost no memory. */
  @Override
  public synchronized void close() {
    if (arena.scope().isAlive()) {
      arena.close();
    }
  }

  static boolean isZero(MemorySegment memory) {
    for (long start = 0; start < memory.byteSize(); start += PAGE) {
      long length = Math.min(PAGE, memory.byteSize() - start);
      if (MemorySegment.mismatch(memory, start, start + length, ZEROS, 0, length) >= 0) {
        return false;
      }
    }
    return true;
  }

  private static void discard(MemorySegment pages) {
    try {
      MADVISE.invokeExact(pages.address(), pages.byteSize(), MADV_REMOVE);
    } catch (Throwable e) {
      throw new AssertionError(e);
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle linkMadvise() {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().find("madvise").orElseThrow(),
        FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_LONG, JAVA_INT));
  }
}
