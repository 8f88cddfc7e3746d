package dev.weft.internal.device;

import dev.weft.internal.backend.BackendCall;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.recorder.EventKind;
import dev.weft.internal.recorder.GroupLog;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One call of the {@link StagingBackend}, whose buffers may lie on several GPUs. It keeps their
 * memory open, waits for the caller's streams, and gives the recorder events from the first GPU.
 */
final class StagedCall implements BackendCall {
  private static final EventKind<CudaEvent> EVENTS =
      new EventKind<>() {
        @Override
        public boolean hasHappened(CudaEvent event) {
          return event.isReached();
        }

        @Override
        public long nanosBetween(CudaEvent start, CudaEvent end) {
          return start.nanosUntil(end);
        }
      };

  private final StagingPipeline pipeline;
  private final GpuWaiter waiter;
  private final List<GpuCall> parts = new ArrayList<>();

  /** The call already has its place in the order, so what goes wrong early fails it in its turn. */
  private @Nullable RuntimeException earlyFailure;

  private boolean completed;

  StagedCall(StagingPipeline pipeline, GpuWaiter waiter) {
    this.pipeline = pipeline;
    this.waiter = waiter;
  }

  /** Keeps a buffer from being freed during the call, if it is CUDA memory. */
  void hold(MemorySegment buffer) {
    GpuMemory memory = GpuMemory.find(buffer);
    if (memory != null) {
      try {
        partOn(memory.gpu()).hold(memory);
      } catch (RuntimeException e) {
        earlyFailure = e;
      }
    }
  }

  /** Notes the work that is on the caller's streams now, for the call to wait for. */
  void recordReady() {
    try {
      parts.forEach(GpuCall::recordReady);
    } catch (RuntimeException e) {
      earlyFailure = e;
    }
  }

  @Override
  public boolean isReadyAtOnce() {
    return false;
  }

  @Override
  public void attachTo(GroupLog log, long entry) {
    if (!parts.isEmpty()) {
      log.attach(entry, EVENTS, parts.getFirst().start(), parts.getFirst().end());
    }
  }

  /**
   * The host waits, and not a copy stream: nothing of Weft's then queues behind a stuck kernel, so
   * a failed call can always drain its copies.
   */
  @Override
  public void awaitReady() {
    if (earlyFailure != null) {
      throw earlyFailure;
    }
    if (parts.isEmpty()) {
      // Another thread closed the memory just after this back end was chosen for it.
      throw GpuMemory.closedError();
    }
    for (GpuCall part : parts) {
      waiter.await(part.gpu(), part.ready(), "the work before this call on the caller's stream");
    }
    parts.getFirst().recordStart();
  }

  @Override
  public void enqueue(CallArguments call, long sequence) {
    pipeline.run(call, sequence, parts);
    parts.getFirst().recordEnd();
  }

  @Override
  public void awaitCompletion() {
    GpuCall first = parts.getFirst();
    waiter.await(first.gpu(), first.end(), "an event");
    completed = true;
  }

  @Override
  public void close() {
    for (GpuCall part : parts) {
      try {
        part.close(!completed);
      } catch (RuntimeException e) {
        // The caller is about to get the failure that came first.
        System.getLogger("dev.weft")
            .log(System.Logger.Level.WARNING, "After a failed call: " + e.getMessage());
      }
    }
  }

  private GpuCall partOn(Gpu gpu) {
    for (GpuCall part : parts) {
      if (part.gpu() == gpu) {
        return part;
      }
    }
    parts.add(gpu.newCall());
    return parts.getLast();
  }
}
