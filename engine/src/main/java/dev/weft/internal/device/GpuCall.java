package dev.weft.internal.device;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One GPU's part in one call: the memory that it holds, its events and its stage. Reused. */
public final class GpuCall {
  private final Gpu gpu;
  private final CudaEvent ready;
  private final CudaEvent start;
  private final CudaEvent end;
  private final List<GpuMemory> held = new ArrayList<>();
  private boolean staged;
  private @Nullable StagingBuffers stage;

  GpuCall(Gpu gpu) {
    this.gpu = gpu;
    ready = new CudaEvent(gpu.context(), false);
    start = new CudaEvent(gpu.context(), true);
    end = new CudaEvent(gpu.context(), true);
  }

  public Gpu gpu() {
    return gpu;
  }

  /** Keeps memory of this GPU from being freed until the call is closed. */
  public void hold(GpuMemory memory) {
    if (!held.contains(memory)) {
      memory.acquire();
      held.add(memory);
      staged |= memory.isDeviceOnly();
    }
  }

  /** Whether any of the held memory is out of the CPU's reach. */
  public boolean needsStage() {
    return staged;
  }

  /** Whether a segment is held memory that the CPU cannot reach. */
  public boolean stages(MemorySegment segment) {
    for (int i = 0; i < held.size(); i++) {
      if (held.get(i).scope().equals(segment.scope())) {
        return held.get(i).isDeviceOnly();
      }
    }
    return false;
  }

  public StagingBuffers stage() {
    if (stage == null) {
      stage = gpu.takeStage();
    }
    return stage;
  }

  /** Marks the work now on the caller's stream. Only the caller's thread can name that stream. */
  public void markReady() {
    ready.place(gpu.stream());
  }

  public void markStart() {
    start.place(gpu.markStream());
  }

  public void markEnd() {
    end.place(gpu.markStream());
  }

  public CudaEvent ready() {
    return ready;
  }

  public CudaEvent start() {
    return start;
  }

  public CudaEvent end() {
    return end;
  }

  /**
   * Lets go of everything. Once it returns, no copy touches the caller's memory.
   *
   * @param failed whether copies may be under way and pages may have been replaced
   */
  public void close(boolean failed) {
    try {
      if (failed) {
        repair();
      } else if (stage != null) {
        gpu.recycle(stage);
      }
    } finally {
      for (int i = 0; i < held.size(); i++) {
        held.get(i).release();
      }
      held.clear();
      staged = false;
      stage = null;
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
      if (stage != null) {
        cleanup.run(stage::destroy);
      }
      held.forEach(memory -> cleanup.run(memory::recover));
    }
  }
}
