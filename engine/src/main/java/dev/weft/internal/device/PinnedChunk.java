package dev.weft.internal.device;

import dev.weft.internal.memory.Region;
import dev.weft.internal.memory.SharedArena;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Pinned host memory that stands in for ranges of device memory, back to back, and copies them in
 * one direction. It is arena memory, so peers and network cards reach it without another copy.
 */
final class PinnedChunk {
  private static final long SMALLEST = 32 << 10;

  private final CudaContext context;
  private final long stream;
  private final boolean toDevice;
  private final CudaEvent copied;

  /** Pairs of a device pointer and a length. */
  private long[] ranges = new long[2];

  private MemorySegment lastSegment = MemorySegment.NULL;
  private int used;
  private long bytes;
  private boolean copying;
  private MemorySegment memory = MemorySegment.NULL;

  /**
   * Each chunk has its own arena, so that when a failure replaces its pages, no other chunk is
   * unpinned during a copy.
   */
  private @Nullable Arena arena;

  private long driverAllocation;

  PinnedChunk(CudaContext context, long stream, boolean toDevice) {
    this.context = context;
    this.stream = stream;
    this.toDevice = toDevice;
    this.copied = new CudaEvent(context, false);
  }

  /** Forgets the ranges. The chunk must be {@linkplain #isIdle idle}. */
  void clear() {
    used = 0;
    bytes = 0;
  }

  /** Appends a range of a device segment. */
  @SuppressWarnings("ReferenceEquality") // One copy must not span two of the driver's allocations.
  void add(MemorySegment segment, long offset, long length) {
    if (length == 0) {
      return;
    }
    long pointer = segment.address() + offset;
    bytes += length;
    if (used > 0 && segment == lastSegment && ranges[used - 2] + ranges[used - 1] == pointer) {
      ranges[used - 1] += length;
      return;
    }
    if (used == ranges.length) {
      ranges = Arrays.copyOf(ranges, 2 * used);
    }
    ranges[used++] = pointer;
    ranges[used++] = length;
    lastSegment = segment;
  }

  /** The host memory, with room for the ranges added so far. */
  MemorySegment memory() {
    if (bytes > memory.byteSize()) {
      free();
      memory = allocate(Math.max(SMALLEST, Long.highestOneBit(bytes - 1) << 1));
    }
    return memory;
  }

  /** Starts to copy the ranges. */
  void startCopy() {
    long host = memory().address();
    for (int i = 0; i < used; host += ranges[i + 1], i += 2) {
      if (toDevice) {
        context.upload(host, ranges[i], ranges[i + 1], stream);
      } else {
        context.download(ranges[i], host, ranges[i + 1], stream);
      }
    }
    if (used > 0) {
      copied.record(stream);
      copying = true;
    }
  }

  /** Whether the last copy has ended. */
  boolean isIdle() {
    copying = copying && !copied.isReached();
    return !copying;
  }

  /** The stream must have been drained. */
  void destroy() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      cleanup.run(copied::destroy);
      cleanup.run(this::free);
    }
  }

  @SuppressWarnings("restricted")
  private MemorySegment allocate(long size) {
    arena = SharedArena.open();
    MemorySegment shared = arena.allocate(size);
    Region region = Region.of(shared);
    if (region != null && context.tryRegister(region.address(), region.byteSize())) {
      region.attach(this, pages -> () -> context.unregister(pages));
      return shared;
    }
    free();
    driverAllocation = context.allocatePinned(size);
    return MemorySegment.ofAddress(driverAllocation).reinterpret(size);
  }

  private void free() {
    memory = MemorySegment.NULL;
    if (arena != null) {
      arena.close();
      arena = null;
    }
    long address = driverAllocation;
    driverAllocation = 0;
    if (address != 0) {
      context.freePinned(address);
    }
  }
}
