package dev.weft.conformance;

import dev.weft.DType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Where one rank's buffers come from. The suite touches them only through this interface. */
public interface Memory {
  /**
   * Returns a buffer that lasts until {@link #reset}.
   *
   * @param origin any number from 0, to pick among the kinds on offer; 0 is the fastest kind
   * @param shared whether other threads must be able to use it
   */
  MemorySegment allocate(int bytes, int origin, boolean shared);

  /** Returns a buffer that can be reduced as the given type. */
  default MemorySegment allocate(DType type, int bytes, int origin, boolean shared) {
    return allocate(bytes, origin, shared);
  }

  /** Says that no buffer is in use any more. */
  void reset();

  default void write(MemorySegment buffer, byte[] data) {
    buffer.copyFrom(MemorySegment.ofArray(data));
  }

  default byte[] read(MemorySegment buffer) {
    return buffer.toArray(ValueLayout.JAVA_BYTE);
  }
}
