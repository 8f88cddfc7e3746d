package dev.weft;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * An asynchronous call in progress. Its buffers must be left alone until it is done. Only Weft
 * implements this interface.
 */
public interface Work {
  /**
   * Blocks until the call is done. The call's timeout bounds the wait. An interrupt aborts the
   * group, so that the buffers are the caller's again when this method throws.
   *
   * @throws WeftException if the call failed
   */
  void await();

  /**
   * Blocks until the call is done or the time has passed, in which case the call goes on.
   *
   * @param limit the longest wait
   * @return whether the call is done
   * @throws WeftException if the call failed
   */
  boolean await(Duration limit);

  /** {@return whether the call has completed or failed} */
  boolean isDone();

  /**
   * Returns a future that ends as the call does. Its dependents never run on a thread that moves
   * data, so they may call the group. Cancelling it does not stop the call.
   *
   * @return a new future
   */
  CompletableFuture<Void> toCompletableFuture();
}
