package dev.weft.internal.device;

import dev.weft.bindings.generated.cuda.CudaDriver;
import dev.weft.internal.device.DriverArena.Kind;
import java.lang.foreign.MemorySegment;
import java.util.EnumMap;
import java.util.Map;

/** Turns other frameworks' pointers into segments, after asking the driver what they point to. */
final class ForeignPointers {
  /** The virtual memory API maps host memory in multiples of this. */
  private static final long HOST_GRANULE = 2 << 20;

  private final Gpu gpu;
  private final Map<Kind, DriverArena> arenas = new EnumMap<>(Kind.class);

  ForeignPointers(Gpu gpu) {
    this.gpu = gpu;
  }

  MemorySegment wrap(long pointer, long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("A size cannot be negative: " + bytes);
    }
    if (bytes == 0) {
      // Frameworks give an empty tensor a null pointer.
      return arena(Kind.DEVICE).borrow(Math.max(pointer, 0), 0);
    }
    Kind kind = kindOf(pointer);
    CudaContext context = gpu.context();
    long start = context.attribute(pointer, CudaDriver.CU_POINTER_ATTRIBUTE_RANGE_START_ADDR());
    long size = context.attribute(pointer, CudaDriver.CU_POINTER_ATTRIBUTE_RANGE_SIZE());
    long room = size - (pointer - start);
    if (bytes > room) {
      throw new IllegalArgumentException(
          "The allocation has " + room + " bytes from " + hex(pointer) + " on, not " + bytes);
    }
    requireMapped(pointer, bytes, kind);
    long address =
        kind == Kind.PINNED
            ? context.attribute(pointer, CudaDriver.CU_POINTER_ATTRIBUTE_HOST_POINTER())
            : pointer;
    return arena(kind).borrow(address, bytes);
  }

  /** With the virtual memory API a range is only reserved, and has memory in parts. */
  private void requireMapped(long pointer, long bytes, Kind kind) {
    CudaContext context = gpu.context();
    long at = pointer;
    while ((at = kind == Kind.PINNED ? (at | (HOST_GRANULE - 1)) + 1 : context.endOfMapping(at))
        < pointer + bytes) {
      if (context.memoryType(at) == CudaContext.UNKNOWN_MEMORY || kindOf(at) != kind) {
        throw new IllegalArgumentException(
            ("Only %d of the %d bytes from %s on are one kind of memory, and the next are another or"
                    + " are reserved but not mapped; wrap only that part")
                .formatted(at - pointer, bytes, hex(pointer)));
      }
    }
  }

  private Kind kindOf(long pointer) {
    CudaContext context = gpu.context();
    long type = context.memoryType(pointer);
    if (type == CudaContext.UNKNOWN_MEMORY) {
      throw new IllegalArgumentException(
          hex(pointer) + " is not CUDA memory; pass ordinary memory as a plain segment");
    }
    if (context.attribute(pointer, CudaDriver.CU_POINTER_ATTRIBUTE_IS_MANAGED()) != 0) {
      return gpu.sharesManagedMemory() ? Kind.MANAGED : Kind.DEVICE;
    }
    if (type == CudaDriver.CU_MEMORYTYPE_HOST()) {
      return Kind.PINNED;
    }
    long ordinal = context.attribute(pointer, CudaDriver.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL());
    if (ordinal != gpu.ordinal()) {
      throw new IllegalArgumentException(
          hex(pointer)
              + " is on GPU "
              + ordinal
              + "; wrap it with CudaDevice.open("
              + ordinal
              + ")");
    }
    return Kind.DEVICE;
  }

  private DriverArena arena(Kind kind) {
    return arenas.computeIfAbsent(kind, k -> DriverArena.open(gpu, k));
  }

  private static String hex(long pointer) {
    return "0x" + Long.toHexString(pointer);
  }
}
