package dev.weft.internal.backend;

import dev.weft.internal.algorithm.SliceExecutor;
import dev.weft.internal.call.CallArguments;

/**
 * Runs calls on host memory with Weft's algorithms. It keeps no state for a call, so it serves as
 * its own {@link BackendCall} and allocates nothing.
 */
public final class HostBackend implements Backend, BackendCall {
  private final SliceExecutor executor;

  public HostBackend(SliceExecutor executor) {
    this.executor = executor;
  }

  @Override
  public BackendCall accept(CallArguments call) {
    return this;
  }

  @Override
  public void enqueue(CallArguments call, long sequence) {
    executor.run(call, sequence);
  }
}
