package dev.weft.internal.device;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/** An arena of memory that the driver allocates, one allocation per segment. */
final class DriverArena extends GpuMemory implements Arena {
  /** Where the memory lies. */
  enum Kind {
    DEVICE,
    MANAGED,
    PINNED
  }

  /** What the driver gives every allocation. */
  private static final long NATURAL_ALIGNMENT = 256;

  private final Kind kind;
  private final Arena lifetime;

  /** The whole address space in this arena's scope; segments are slices of it. */
  private final MemorySegment space;

  private final List<Long> allocations = new ArrayList<>();

  @SuppressWarnings("restricted")
  private DriverArena(Gpu gpu, Kind kind, Arena lifetime) {
    super(gpu, lifetime.scope());
    this.kind = kind;
    this.lifetime = lifetime;
    this.space = MemorySegment.NULL.reinterpret(Long.MAX_VALUE, lifetime, null);
  }

  static DriverArena open(Gpu gpu, Kind kind) {
    DriverArena arena = new DriverArena(gpu, kind, Arena.ofShared());
    if (kind == Kind.DEVICE) {
      // Segments of a closed scope keep their address and size and can be sliced, while the JVM
      // refuses every access to them.
      arena.lifetime.close();
    }
    arena.publish();
    return arena;
  }

  @Override
  public boolean isDeviceOnly() {
    return kind == Kind.DEVICE;
  }

  @Override
  public synchronized MemorySegment allocate(long byteSize, long byteAlignment) {
    if (byteSize < 0) {
      throw new IllegalArgumentException("A size cannot be negative: " + byteSize);
    }
    if (byteAlignment <= 0 || Long.bitCount(byteAlignment) != 1) {
      throw new IllegalArgumentException("An alignment is a power of two, not " + byteAlignment);
    }
    requireOpen();
    long slack = byteAlignment > NATURAL_ALIGNMENT ? byteAlignment : 0;
    // The driver refuses an empty allocation, and is left to refuse an absurd one.
    long base = obtain(Math.clamp(byteSize, 1, Long.MAX_VALUE - slack) + slack);
    MemorySegment segment = space.asSlice(base + (-base & (byteAlignment - 1)), byteSize);
    allocations.add(base);
    if (kind != Kind.DEVICE) {
      return segment.fill((byte) 0);
    }
    if (byteSize > 0) {
      gpu().copier().zero(segment);
    }
    return segment;
  }

  /** A segment of this arena's kind and scope over memory that somebody else owns. */
  synchronized MemorySegment borrow(long address, long bytes) {
    requireOpen();
    return space.asSlice(address, bytes);
  }

  @Override
  long devicePointer(MemorySegment segment) {
    return kind == Kind.PINNED
        ? gpu().context().devicePointerOfPinned(segment.address())
        : segment.address();
  }

  @Override
  void recover() {
    // Peers cannot reach this memory, so a failure never changes its pages.
  }

  @Override
  public synchronized void close() {
    requireOpen();
    dispose();
  }

  @Override
  synchronized void dispose() {
    if (isRetired()) {
      return;
    }
    requireIdle();
    if (kind != Kind.DEVICE) {
      lifetime.close();
    }
    try (DriverCleanup cleanup = new DriverCleanup()) {
      for (long base : allocations) {
        cleanup.run(() -> free(base));
      }
    } finally {
      // Last, because the device waits only for memory that it can still find.
      retire();
    }
  }

  private void requireOpen() {
    if (isRetired()) {
      throw new IllegalStateException("The CUDA arena, or its device, has been closed");
    }
  }

  private long obtain(long bytes) {
    CudaContext context = gpu().context();
    return switch (kind) {
      case DEVICE -> context.allocateDevice(bytes);
      case MANAGED -> context.allocateManaged(bytes);
      case PINNED -> context.allocatePinned(bytes);
    };
  }

  private void free(long base) {
    if (kind == Kind.PINNED) {
      gpu().context().freePinned(base);
    } else {
      gpu().context().free(base);
    }
  }
}
