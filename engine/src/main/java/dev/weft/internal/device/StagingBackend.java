package dev.weft.internal.device;

import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.call.CallArguments;
import dev.weft.internal.transport.Waiter;

/**
 * Runs calls on CUDA memory with the host's algorithms. A call waits for the caller's stream, and
 * memory that the CPU cannot reach is staged, that is, copied through pinned host memory. Peers see
 * an ordinary call.
 */
public final class StagingBackend {
  private final StagingPipeline pipeline;
  private final GpuWaiter waiter;

  public StagingBackend(SliceExecutor executor, Waiter waiter) {
    this.waiter = new GpuWaiter(waiter);
    this.pipeline = new StagingPipeline(executor, this.waiter);
  }

  StagedCall stage(CallArguments call) {
    StagedCall staged = new StagedCall(pipeline, waiter);
    staged.hold(call.in());
    staged.hold(call.out());
    for (int i = 0; i < call.bucketBuffers(); i++) {
      staged.hold(call.bucketBuffer(i));
    }
    staged.recordReady();
    return staged;
  }
}
