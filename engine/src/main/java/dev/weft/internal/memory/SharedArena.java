package dev.weft.internal.memory;

import dev.weft.WeftException;
import dev.weft.internal.os.Linux;
import dev.weft.internal.os.Pages;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An arena of zeroed memory that other processes of the host can map. It belongs to no group, and
 * any thread may use it. Where the system cannot share memory, it gives ordinary native memory.
 *
 * <p>Memory is never reused, so a peer that still reads a closed arena reads what was last there.
 */
public final class SharedArena implements Arena {
  private static final long CACHE_LINE = 64;
  private static final long SMALL_REGION = 128 << 10;
  private static final long LARGEST_POOLED_REGION = 64 << 20;
  private static final int REGIONS_PER_STEP = 4;

  /** Beyond any machine, and low enough that rounding up cannot overflow. */
  private static final long LARGEST_REQUEST = 1L << 60;

  /** The rank that an arena was opened for. */
  public interface Owner {
    /** Runs at the end of each allocation, without the arena's lock. */
    void allocated(long bytes);

    /** The error for the caller when the system has no memory or descriptor to give. */
    WeftException lacks(WeftException shortage);
  }

  private final @Nullable Owner owner;
  private final boolean reserved;
  private final Arena lifetime = Arena.ofShared();
  private final List<Region> regions = new ArrayList<>();

  /** The largest unused end of a region. */
  private MemorySegment spare = MemorySegment.NULL;

  private SharedArena(@Nullable Owner owner, boolean reserved) {
    this.owner = owner;
    this.reserved = reserved;
  }

  /** Opens an arena. Its allocations of a page or more start on a page boundary. */
  public static Arena open() {
    return new SharedArena(null, false);
  }

  public static Arena open(Owner owner) {
    return new SharedArena(owner, false);
  }

  /** Opens an arena that leaves zeros at its addresses when it closes. */
  public static Arena openReserved(@Nullable Owner owner) {
    return new SharedArena(owner, true);
  }

  @Override
  public MemorySegment allocate(long byteSize, long byteAlignment) {
    MemorySegment taken;
    try {
      taken = take(byteSize, byteAlignment);
    } catch (WeftException shortage) {
      throw owner == null ? shortage : owner.lacks(shortage);
    }
    if (owner != null) {
      owner.allocated(byteSize);
    }
    return taken;
  }

  private synchronized MemorySegment take(long byteSize, long byteAlignment) {
    if (byteSize < 0) {
      throw new IllegalArgumentException("The size must not be negative, but is " + byteSize);
    }
    if (byteAlignment <= 0 || Long.bitCount(byteAlignment) != 1) {
      throw new IllegalArgumentException(
          "The alignment must be a power of two, but is " + byteAlignment);
    }
    if (!lifetime.scope().isAlive()) {
      throw new IllegalStateException("The arena has been closed");
    }
    long alignment = Math.max(byteAlignment, byteSize >= Pages.BYTES ? Pages.BYTES : CACHE_LINE);
    MemorySegment room = spare;
    if (room.byteSize() == 0 || byteSize > room.byteSize() - padding(room, alignment)) {
      room = addRegion(byteSize, alignment);
      if (room == null) {
        return takePrivate(byteSize, alignment);
      }
      if (room.byteSize() - padding(room, alignment) - byteSize < spare.byteSize()) {
        return room.asSlice(padding(room, alignment), byteSize);
      }
    }
    long start = padding(room, alignment);
    spare = room.asSlice(start + byteSize);
    return room.asSlice(start, byteSize);
  }

  @SuppressWarnings("restricted")
  private MemorySegment takePrivate(long byteSize, long alignment) {
    if (!reserved) {
      return lifetime.allocate(byteSize, alignment);
    } else if (Linux.isAvailable()) {
      long bytes = Pages.roundUp(byteSize + alignment, Pages.BYTES);
      long address = Pages.mapPrivate(bytes);
      MemorySegment room =
          Pages.at(address, bytes).reinterpret(lifetime, _ -> Pages.mapZerosAt(address, bytes));
      return room.asSlice(padding(room, alignment), byteSize);
    }
    // The C library's memory cannot be freed without its addresses.
    MemorySegment kept = Arena.global().allocate(byteSize, alignment);
    return kept.reinterpret(lifetime, _ -> kept.fill((byte) 0));
  }

  @Override
  public MemorySegment.Scope scope() {
    return lifetime.scope();
  }

  @Override
  public synchronized void close() {
    // First, so that no thread can touch the memory by the time it is unmapped.
    lifetime.close();
    for (Region region : regions) {
      region.close();
    }
    regions.clear();
  }

  @SuppressWarnings("restricted")
  private @Nullable MemorySegment addRegion(long byteSize, long alignment) {
    if (!Linux.isAvailable()) {
      return null;
    }
    SharedFile.requireRoom(byteSize, 0);
    long needed = Math.min(byteSize, LARGEST_REQUEST) + Math.max(0, alignment - Pages.BYTES);
    long bytes = regionBytes(needed);
    SharedFile file = SharedFile.create(bytes);
    if (file == null) {
      return null;
    }
    MemorySegment memory =
        MemorySegment.ofAddress(file.mapping().address()).reinterpret(bytes, lifetime, null);
    Region region = new Region(file, memory, reserved);
    region.publish();
    regions.add(region);
    return memory;
  }

  /**
   * Regions grow with their number, because each costs a descriptor here and a mapping in every
   * peer. They do not grow with the arena's size, so a small buffer beside a huge one stays cheap.
   */
  private long regionBytes(long needed) {
    long steps = regions.size() / REGIONS_PER_STEP;
    if (steps == 0 && needed <= SMALL_REGION / 4) {
      return SMALL_REGION;
    }
    return Pages.roundUp(
        Math.max(needed, Math.min(steps * Pages.HUGE, LARGEST_POOLED_REGION)), Pages.HUGE);
  }

  private static long padding(MemorySegment room, long alignment) {
    return -room.address() & (alignment - 1);
  }
}
