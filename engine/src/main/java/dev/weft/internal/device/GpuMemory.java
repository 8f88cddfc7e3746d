package dev.weft.internal.device;

import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Memory that a GPU may be working on. Its segments are recognised by their scope, which slices and
 * read-only views keep.
 */
public abstract sealed class GpuMemory permits DriverArena, PinnedRegions {
  private static final Map<MemorySegment.Scope, GpuMemory> BY_SCOPE = new ConcurrentHashMap<>();

  private final Gpu gpu;
  private final MemorySegment.Scope scope;
  private int calls;
  private boolean retired;

  GpuMemory(Gpu gpu, MemorySegment.Scope scope) {
    this.gpu = gpu;
    this.scope = scope;
  }

  /** The open memory that a segment belongs to, or null if no GPU knows of it. */
  public static @Nullable GpuMemory of(MemorySegment segment) {
    return BY_SCOPE.get(segment.scope());
  }

  /** Whether a segment is open memory on a GPU, which the CPU cannot reach. */
  public static boolean isDeviceOnly(MemorySegment segment) {
    GpuMemory memory = of(segment);
    return memory != null && memory.isDeviceOnly();
  }

  static List<GpuMemory> ownedBy(Gpu gpu) {
    return BY_SCOPE.values().stream().filter(memory -> memory.gpu == gpu).toList();
  }

  public final Gpu gpu() {
    return gpu;
  }

  public final MemorySegment.Scope scope() {
    return scope;
  }

  /** Keeps the memory from being freed until {@link #release}, unless it already has been. */
  final synchronized void acquire() {
    if (retired) {
      throw new IllegalArgumentException("A buffer's CUDA arena has been closed");
    }
    calls++;
  }

  final synchronized void release() {
    calls--;
  }

  /** Makes the memory known, and returns whichever holds its scope from now on. */
  final GpuMemory publish() {
    GpuMemory earlier = BY_SCOPE.putIfAbsent(scope, this);
    return earlier == null ? this : earlier;
  }

  final synchronized void requireIdle() {
    if (calls > 0) {
      throw new IllegalStateException(
          "A call on this CUDA memory is in progress; await it before closing the arena");
    }
  }

  final synchronized boolean isRetired() {
    return retired;
  }

  final synchronized void retire() {
    retired = true;
    BY_SCOPE.remove(scope, this);
  }

  abstract boolean isDeviceOnly();

  abstract long devicePointer(MemorySegment segment);

  /** Restores what a failed call may have undone. */
  abstract void recover();

  /** Frees or unpins the memory, unless that has happened. */
  abstract void dispose();
}
