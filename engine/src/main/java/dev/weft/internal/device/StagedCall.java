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
 * memory open, waits for the caller's streams, and gives the recorder events from the first GPU. An
 * {@link NcclCall} has one too, for those same things and to fall back on.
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

  private static final String EARLIER_WORK = "the work before this call on the caller's stream";

  private final StagingPipeline pipeline;
  private final GpuWaiter waiter;
  private final List<GpuCall> parts = new ArrayList<>(1);
  private final List<GpuCall> extraEvents = new ArrayList<>(0);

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

  void failInTurn(RuntimeException failure) {
    earlyFailure = failure;
  }

  /** Whether the call is sound so far, and has a buffer that the CPU cannot reach. */
  boolean holdsDeviceMemory() {
    boolean holds = false;
    for (int i = 0; earlyFailure == null && i < parts.size(); i++) {
      holds |= parts.get(i).needsStaging();
    }
    return holds;
  }

  /** Also if the buffers belong to several devices that were opened on one GPU. */
  boolean isOnOneGpu() {
    boolean same = true;
    for (int i = 1; i < parts.size(); i++) {
      same &= parts.get(i).gpu().ordinal() == first().gpu().ordinal();
    }
    return same;
  }

  /** The part whose events the recorder reads. */
  GpuCall first() {
    return parts.getFirst();
  }

  /** Further events on the first GPU, which last as long as the call. */
  GpuCall addEvents() {
    extraEvents.add(first().gpu().newCall());
    return extraEvents.getLast();
  }

  /** Whether the work that was on the caller's streams has ended. */
  boolean isReady() {
    boolean ready = true;
    for (int i = 0; ready && i < parts.size(); i++) {
      ready = parts.get(i).ready().isReached();
    }
    return ready;
  }

  /** The same, and true for a GPU that has failed and so runs nothing any more. */
  boolean isReadyOrBroken() {
    try {
      return isReady();
    } catch (RuntimeException broken) {
      return true;
    }
  }

  void idleUntilReady() {
    waiter.idle(first().gpu(), EARLIER_WORK);
  }

  /** Makes a stream wait for that work, so that the host need not. */
  void holdBackUntilReady(CudaContext owner, long stream) {
    for (int i = 0; i < parts.size(); i++) {
      parts.get(i).ready().holdBack(owner, stream);
    }
  }

  void awaitStart() {
    waiter.await(first().gpu(), first().start(), "an event");
  }

  /** Notes that the call has succeeded on another path. */
  void noteCompleted() {
    completed = true;
  }

  static void warnAfterFailure(RuntimeException later) {
    // The caller is about to get the failure that came first.
    System.getLogger("dev.weft")
        .log(System.Logger.Level.WARNING, "After a failed call: " + later.getMessage());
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
      waiter.await(part.gpu(), part.ready(), EARLIER_WORK);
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
    extraEvents.forEach(events -> events.close(false));
    for (GpuCall part : parts) {
      try {
        part.close(!completed);
      } catch (RuntimeException e) {
        warnAfterFailure(e);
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
