package dev.weft.internal.kernel;

import dev.weft.internal.memory.ThreadConfinement;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Objects;

/**
 * Makes sure that the compiled loops see only one kind of segment.
 *
 * <p>The JDK has one profile of segment classes and owners for the whole JVM. Compiled from a mixed
 * profile, a loop tests both on every access, or is thrown away and compiled again several times.
 * So loops take only native segments that no thread owns, and say so first with {@link #unowned}.
 */
final class NativeSegments {
  /** All of memory, in which a confined operand is addressed once it has passed its checks. */
  static final MemorySegment EVERYTHING = MemorySegment.NULL.reinterpret(Long.MAX_VALUE);

  /** The class of native segments, and the superclass of mapped ones. */
  private static final Class<? extends MemorySegment> NATIVE = MemorySegment.NULL.getClass();

  /** A constant of this class, so that the loops depend on no other. */
  private static final Thread NEVER_STARTED = ThreadConfinement.NEVER_STARTED;

  private NativeSegments() {}

  static boolean isNative(MemorySegment segment) {
    return segment.isNative();
  }

  /** Returns its argument, with a class that the compiler knows. */
  static MemorySegment offHeap(MemorySegment segment) {
    return NATIVE.cast(segment);
  }

  static boolean isConfined(MemorySegment offHeap) {
    return !NATIVE.cast(offHeap).isAccessibleBy(NEVER_STARTED);
  }

  /** Returns its argument, with a class and an owner that the compiler knows. */
  static MemorySegment unowned(MemorySegment segment) {
    MemorySegment known = NATIVE.cast(segment);
    if (!known.isAccessibleBy(NEVER_STARTED)) {
      throw new AssertionError("a confined segment reached a kernel");
    }
    return known;
  }

  /**
   * Checks an access to a confined segment, and gives its offset in {@link #EVERYTHING}. The memory
   * cannot go away meanwhile: only this thread could close the arena.
   */
  static long address(MemorySegment confined, long offset, long bytes, boolean written) {
    MemorySegment known = NATIVE.cast(confined);
    Objects.checkFromIndexSize(offset, bytes, known.byteSize());
    if (written && known.isReadOnly()) {
      throw new IllegalArgumentException("the output of a fold is read-only");
    }
    // Throws if the arena is closed or belongs to another thread.
    var unused = known.get(ValueLayout.JAVA_BYTE, offset);
    return known.address() + offset;
  }
}
