package dev.weft.internal.device;

import dev.weft.internal.call.DeviceMemory;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Memory of one scope that a CUDA device knows. It cannot be freed while a call is using it. */
abstract sealed class GpuMemory extends DeviceMemory permits DriverArena, PinnedRegions {
  private final Gpu gpu;
  private int calls;
  private boolean retired;

  GpuMemory(Gpu gpu, MemorySegment.Scope scope) {
    super(scope);
    this.gpu = gpu;
  }

  /** The open memory that a segment belongs to, or null if no GPU knows of it. */
  static @Nullable GpuMemory find(MemorySegment segment) {
    return DeviceMemory.of(segment) instanceof GpuMemory memory ? memory : null;
  }

  static List<GpuMemory> ownedBy(Gpu gpu) {
    return allOpen().stream()
        .filter(open -> open instanceof GpuMemory memory && memory.gpu == gpu)
        .map(GpuMemory.class::cast)
        .toList();
  }

  static IllegalArgumentException closedError() {
    return new IllegalArgumentException("A buffer's CUDA arena has been closed");
  }

  final Gpu gpu() {
    return gpu;
  }

  /** Keeps the memory from being freed until {@link #release}, unless it already has been. */
  final synchronized void acquire() {
    if (retired) {
      throw closedError();
    }
    calls++;
  }

  final synchronized void release() {
    calls--;
  }

  /** Makes the memory known, and returns whichever memory holds its scope from now on. */
  final GpuMemory publish() {
    return (GpuMemory) register();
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
    unregister();
  }

  abstract long devicePointer(MemorySegment segment);

  /** Restores what a failed call may have undone. */
  abstract void recover();

  /** Frees or unpins the memory, unless that has happened. */
  abstract void dispose();
}
