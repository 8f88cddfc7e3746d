package dev.weft.internal.device;

import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.transport.Waiter;

/** Waits for a GPU under the call's timeout, and names the GPU if the wait times out. */
final class GpuWaiter {
  private final Waiter waiter;

  GpuWaiter(Waiter waiter) {
    this.waiter = waiter;
  }

  void await(Gpu gpu, CudaEvent event, String awaited) {
    waiter.progressed();
    while (!event.isReached()) {
      idle(gpu, awaited);
    }
    waiter.progressed();
  }

  void awaitCopy(Gpu gpu, PinnedChunk chunk) {
    waiter.progressed();
    while (!chunk.isIdle()) {
      idle(gpu, "a copy");
    }
    waiter.progressed();
  }

  void idle(Gpu gpu, String awaited) {
    try {
      waiter.idle();
    } catch (Waiter.GaveUp e) {
      if (e.reason() != Waiter.Reason.TIMEOUT) {
        throw e;
      }
      throw new IllegalStateException(
          "GPU %d did not finish %s within %s; look for a stuck kernel"
              .formatted(
                  gpu.ordinal(), awaited, MessageFormats.timeoutSetting(waiter.ownTimeoutNanos())),
          e);
    }
  }
}
