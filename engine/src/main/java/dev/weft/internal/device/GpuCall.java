package dev.weft.internal.device;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One GPU's part in one call: the memory that the call holds there, its events and its staging
 * buffers. The GPU keeps closed instances for later calls.
 */
final class GpuCall {
  private final Gpu gpu;
  private final CudaEvent ready;
  private final CudaEvent start;
  private final CudaEvent end;
  private final List<GpuMemory> held = new ArrayList<>();
  private boolean needsStaging;
  private @Nullable StagingBuffers staging;

  GpuCall(Gpu gpu) {
    this.gpu = gpu;
    ready = new CudaEvent(gpu.context(), false);
    start = new CudaEvent(gpu.context(), true);
    end = new CudaEvent(gpu.context(), true);
  }

  Gpu gpu() {
    return gpu;
  }

  /** Keeps memory of this GPU from being freed until the call is closed. */
  void hold(GpuMemory memory) {
    if (!held.contains(memory)) {
      memory.acquire();
      held.add(memory);
      needsStaging |= memory.isDeviceOnly();
    }
  }

  /** Whether any of the held memory is out of the CPU's reach. */
  boolean needsStaging() {
    return needsStaging;
  }

  /** Whether a segment is held memory that the CPU cannot reach. */
  boolean stages(MemorySegment segment) {
    for (int i = 0; i < held.size(); i++) {
      if (held.get(i).scope().equals(segment.scope())) {
        return held.get(i).isDeviceOnly();
      }
    }
    return false;
  }

  StagingBuffers staging() {
    if (staging == null) {
      staging = gpu.takeStaging();
    }
    return staging;
  }

  /** Records an event behind the work on the caller's stream, which only its thread can name. */
  void recordReady() {
    ready.record(gpu.stream());
  }

  void recordStart() {
    start.record(gpu.eventStream());
  }

  void recordEnd() {
    end.record(gpu.eventStream());
  }

  CudaEvent ready() {
    return ready;
  }

  CudaEvent start() {
    return start;
  }

  CudaEvent end() {
    return end;
  }

  /**
   * Lets go of everything. Once it returns, no copy touches the caller's memory.
   *
   * @param failed whether copies may be under way and pages may have been replaced
   */
  void close(boolean failed) {
    try {
      if (failed) {
        repair();
      } else if (staging != null) {
        gpu.recycle(staging);
      }
    } finally {
      for (int i = 0; i < held.size(); i++) {
        held.get(i).release();
      }
      held.clear();
      needsStaging = false;
      staging = null;
      ready.clear();
      start.clear();
      end.clear();
      gpu.recycle(this);
    }
  }

  void destroy() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      cleanup.run(ready::destroy);
      cleanup.run(start::destroy);
      cleanup.run(end::destroy);
    }
  }

  private void repair() {
    try (DriverCleanup cleanup = new DriverCleanup()) {
      if (staging != null) {
        cleanup.run(staging::destroy);
      }
      held.forEach(memory -> cleanup.run(memory::recover));
    }
  }
}
