package dev.weft.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weft.internal.memory.SharedArena;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** Every kind of memory that a {@link CudaDevice} hands out. */
enum MemoryKind {
  DEVICE,
  MANAGED,
  PINNED,
  PINNED_ARENA,
  WRAPPED;

  Arena open(CudaDevice gpu) {
    return switch (this) {
      case DEVICE, WRAPPED -> gpu.newDeviceArena();
      case MANAGED -> gpu.newManagedArena();
      case PINNED -> gpu.newPinnedArena();
      case PINNED_ARENA -> SharedArena.open();
    };
  }

  /** Allocates from an arena that {@link #open} gave. */
  MemorySegment allocate(CudaDevice gpu, Arena arena, long bytes) {
    MemorySegment segment = arena.allocate(bytes, Long.BYTES);
    if (this == PINNED_ARENA) {
      gpu.pin(segment);
    }
    return this == WRAPPED ? gpu.wrap(segment.address(), bytes) : segment;
  }

  static byte[] read(CudaDevice gpu, MemorySegment segment) {
    MemorySegment copy = MemorySegment.ofArray(new byte[Math.toIntExact(segment.byteSize())]);
    gpu.copy(segment, copy);
    return copy.toArray(JAVA_BYTE);
  }
}
