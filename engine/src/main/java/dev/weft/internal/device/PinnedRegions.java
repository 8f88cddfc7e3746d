package dev.weft.internal.device;

import dev.weft.internal.memory.Region;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The regions of one shared arena that are registered with the driver. The arena owns them. */
final class PinnedRegions extends GpuMemory {
  private final Set<Region> regions = ConcurrentHashMap.newKeySet();

  private PinnedRegions(Gpu gpu, MemorySegment.Scope scope) {
    super(gpu, scope);
  }

  static void pin(Gpu gpu, MemorySegment segment) {
    Region region = Region.of(segment);
    if (region == null) {
      throw new IllegalArgumentException(
          "Only open memory from Group.newArena() can be pinned; for other page-locked memory use"
              + " newPinnedArena()");
    }
    GpuMemory memory = new PinnedRegions(gpu, segment.scope()).publish();
    if (memory.gpu() != gpu) {
      throw new IllegalArgumentException(
          "Another CudaDevice has pinned memory of this arena; give each device its own arena");
    }
    PinnedRegions pinned = (PinnedRegions) memory;
    try {
      pinned.attach(region);
      pinned.regions.add(region);
    } finally {
      if (pinned.regions.isEmpty()) {
        pinned.retire();
      }
    }
  }

  @Override
  public boolean isDeviceOnly() {
    return false;
  }

  @Override
  long devicePointer(MemorySegment segment) {
    Region region = Region.of(segment);
    if (region == null || !regions.contains(region)) {
      throw new IllegalArgumentException("The segment is not pinned; pass it to pin() first");
    }
    attach(region);
    return gpu().context().devicePointerOfPinned(region.address())
        + (segment.address() - region.address());
  }

  @Override
  void recover() {
    if (scope().isAlive()) {
      regions.forEach(this::attach);
    }
  }

  @Override
  void dispose() {
    regions.forEach(region -> region.detach(this));
    retire();
  }

  private void attach(Region region) {
    region.attach(this, this::registerPages);
  }

  private Region.Attachment registerPages(Region region) {
    CudaContext context = gpu().context();
    context.register(region.address(), region.byteSize());
    return () -> {
      try {
        context.unregister(region);
      } finally {
        if (!scope().isAlive()) {
          regions.remove(region);
          if (regions.isEmpty()) {
            retire();
          }
        }
      }
    };
  }
}
