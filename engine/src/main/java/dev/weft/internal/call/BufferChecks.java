package dev.weft.internal.call;

import dev.weft.DType;
import dev.weft.internal.memory.ThreadConfinement;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Checks of single buffers and of how two of them overlap. None allocates unless it fails. */
final class BufferChecks {
  private BufferChecks() {}

  static void readable(@Nullable MemorySegment buffer, String name) {
    if (buffer == null) {
      throw new IllegalArgumentException(name + " is null; pass a MemorySegment");
    }
    if (isClosed(buffer)) {
      throw new IllegalArgumentException(
          name + " belongs to a closed arena; keep the arena open until the call has ended");
    }
    if (!ThreadConfinement.isAccessibleByThisThread(buffer)) {
      throw new IllegalArgumentException(
          name + " is confined to another thread; allocate it from newArena() or Arena.ofShared()");
    }
  }

  /** Memory on a device always looks closed, which keeps the CPU off it. */
  static boolean isClosed(MemorySegment buffer) {
    return !buffer.scope().isAlive() && !DeviceMemory.isDeviceOnly(buffer);
  }

  static void writable(MemorySegment buffer, String name) {
    readable(buffer, name);
    if (buffer.isReadOnly()) {
      throw new IllegalArgumentException(name + " is read-only, but the call writes to it");
    }
  }

  static void unconfined(MemorySegment buffer) {
    if (ThreadConfinement.isConfined(buffer)) {
      throw new IllegalArgumentException(
          "an asynchronous call cannot use a confined segment; allocate it from newArena() or"
              + " Arena.ofShared(), or use the blocking call");
    }
  }

  /** Checks that the buffer can hold elements of the type, and a whole number of them. */
  static void elements(MemorySegment buffer, String name, DType type) {
    if (!buffer.isNative()) {
      HeapArrays.holds(buffer, name, type);
    }
    if ((buffer.byteSize() & (type.byteSize() - 1)) != 0) {
      throw new IllegalArgumentException(
          "%s has %d bytes, which is not a whole number of %s elements of %d bytes"
              .formatted(name, buffer.byteSize(), type, type.byteSize()));
    }
  }

  static void sized(MemorySegment buffer, String name, long bytes, String rule) {
    if (buffer.byteSize() != bytes) {
      throw new IllegalArgumentException(
          "%s has %d bytes, but must have %d: %s".formatted(name, buffer.byteSize(), bytes, rule));
    }
  }

  static void apart(MemorySegment in, MemorySegment out) {
    if (overlap(in, out)) {
      throw new IllegalArgumentException(
          "in and out overlap, and this call has no in-place form; use separate buffers");
    }
  }

  /** Allows {@code part} to overlap {@code whole} only by starting at the given offset in it. */
  static void apartOrAt(MemorySegment part, MemorySegment whole, long offset) {
    if (part.address() != whole.address() + offset && overlap(part, whole)) {
      throw new IllegalArgumentException(
          ("in and out overlap at byte %d, but in place this rank's part must start at byte %d;"
                  + " use that slice, or separate buffers")
              .formatted(part.address() - whole.address(), offset));
    }
  }

  /**
   * Checks that {@code whole} has a block for each rank, and that only this rank's may be {@code
   * block}.
   */
  static void blockOf(
      MemorySegment block, MemorySegment whole, String wholeName, int rank, int size) {
    sized(whole, wholeName, block.byteSize() * size, "one block for each rank");
    apartOrAt(block, whole, block.byteSize() * rank);
  }

  static boolean overlap(MemorySegment one, MemorySegment other) {
    long start = Math.max(one.address(), other.address());
    long end = Math.min(one.address() + one.byteSize(), other.address() + other.byteSize());
    return start < end && one.asOverlappingSlice(other).isPresent();
  }
}
