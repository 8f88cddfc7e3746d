package dev.weft.internal.group;

import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.device.CudaEvent;
import dev.weft.internal.device.GpuCall;
import dev.weft.internal.device.GpuMemory;
import dev.weft.internal.recorder.EventKind;
import dev.weft.internal.recorder.GroupLog;
import dev.weft.internal.transport.Waiter;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The GPUs' side of a call on CUDA memory: ordering after the caller's streams, events for the
 * recorder, and staging. Not used until a device has been opened.
 */
public final class DeviceCall {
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

  private final List<GpuCall> gpus = new ArrayList<>();

  /** The call already has its place in the order, so what goes wrong early fails it in its turn. */
  private @Nullable RuntimeException earlyFailure;

  private boolean completed;

  private DeviceCall() {}

  /** Runs on the caller's thread when the call is made. Null if no buffer is CUDA memory. */
  static @Nullable DeviceCall of(CallArguments call) {
    DeviceCall device = hold(hold(null, call.in()), call.out());
    for (int i = 0; i < call.bucket().size(); i++) {
      device = hold(device, call.bucket().get(i));
    }
    if (device != null) {
      device.markReady();
    }
    return device;
  }

  public static boolean isDeviceOnly(MemorySegment buffer) {
    return GpuMemory.isDeviceOnly(buffer);
  }

  void attachTo(GroupLog log, long entry) {
    if (!gpus.isEmpty()) {
      log.attach(entry, EVENTS, gpus.getFirst().start(), gpus.getFirst().end());
    }
  }

  /**
   * The host waits, and not a copy stream: nothing of Weft's then queues behind a stuck kernel, so
   * a failed call can always drain its copies.
   */
  void awaitStreams(Waiter waiter) {
    if (earlyFailure != null) {
      throw earlyFailure;
    }
    for (GpuCall gpu : gpus) {
      await(gpu, gpu.ready(), waiter, "the work before this call on the caller's stream");
    }
    gpus.getFirst().markStart();
  }

  void run(
      CallArguments call,
      long sequence,
      SliceExecutor algorithms,
      HostStagingPipeline staged,
      Waiter waiter) {
    boolean needsStage = false;
    for (GpuCall gpu : gpus) {
      needsStage |= gpu.needsStage();
    }
    if (needsStage) {
      staged.run(call, sequence, gpus);
    } else {
      algorithms.run(call, sequence);
    }
    GpuCall first = gpus.getFirst();
    first.markEnd();
    await(first, first.end(), waiter, "an event");
    completed = true;
  }

  /** After the links of a failed call have been severed, and the recorder has ended the entry. */
  void close() {
    for (GpuCall gpu : gpus) {
      try {
        gpu.close(!completed);
      } catch (RuntimeException e) {
        // The caller is about to get the failure that came first.
        System.getLogger("dev.weft")
            .log(System.Logger.Level.WARNING, "After a failed call: " + e.getMessage());
      }
    }
  }

  /** Passes time in a wait for a GPU, and names the GPU if the wait times out. */
  static void idle(GpuCall gpu, Waiter waiter, String awaited) {
    try {
      waiter.idle();
    } catch (Waiter.GaveUp e) {
      if (e.reason() != Waiter.Reason.TIMEOUT) {
        throw e;
      }
      throw new IllegalStateException(
          "GPU %d did not finish %s within WEFT_TIMEOUT; look for a stuck kernel"
              .formatted(gpu.gpu().ordinal(), awaited),
          e);
    }
  }

  private static void await(GpuCall gpu, CudaEvent mark, Waiter waiter, String awaited) {
    waiter.progressed();
    while (!mark.isReached()) {
      idle(gpu, waiter, awaited);
    }
    waiter.progressed();
  }

  private static @Nullable DeviceCall hold(@Nullable DeviceCall device, MemorySegment buffer) {
    GpuMemory memory = GpuMemory.of(buffer);
    if (memory == null) {
      return device;
    }
    DeviceCall holder = device == null ? new DeviceCall() : device;
    try {
      holder.partOf(memory).hold(memory);
    } catch (RuntimeException e) {
      holder.earlyFailure = e;
    }
    return holder;
  }

  private GpuCall partOf(GpuMemory memory) {
    for (GpuCall gpu : gpus) {
      if (gpu.gpu() == memory.gpu()) {
        return gpu;
      }
    }
    gpus.add(memory.gpu().newCall());
    return gpus.getLast();
  }

  private void markReady() {
    try {
      gpus.forEach(GpuCall::markReady);
    } catch (RuntimeException e) {
      earlyFailure = e;
    }
  }
}
