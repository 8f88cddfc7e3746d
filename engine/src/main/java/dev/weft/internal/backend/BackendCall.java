package dev.weft.internal.backend;

import dev.weft.internal.call.CallArguments;
import dev.weft.internal.recorder.GroupLog;

/**
 * A back end's work on one call, which goes from accepted through ready and enqueued to complete.
 * The queue uses the methods in the order of their declaration. A method that throws fails the
 * group, and only {@link #close} follows. The defaults suit a back end that works on the queue's
 * thread.
 */
public interface BackendCall {
  /** Whether the call is ready as soon as it is accepted, so that it needs no wait to start. */
  default boolean isReadyAtOnce() {
    return true;
  }

  /** Gives the call's entry in the flight recorder a better source of times than the host. */
  default void attachTo(GroupLog log, long entry) {}

  /**
   * Gives a call that is not ready at once its place in the queue's order.
   *
   * @param secondTicket for a sendRecv, its place in the receiving queue
   * @param queued whether it has yet to wait for its turn
   */
  default void numbered(long ticket, long secondTicket, boolean queued) {}

  /** Whether a back end has started the call before its turn, so that its output may be changed. */
  default boolean mayHaveWritten() {
    return false;
  }

  /** Waits until the call may use its buffers. Peers do not see the call before that. */
  default void awaitReady() {}

  /** Does the call's work, or hands it to a device that will do it. */
  void enqueue(CallArguments call, long sequence);

  /** Waits until the result is in place. */
  default void awaitCompletion() {}

  /**
   * Gives the buffers back, so that nothing touches them afterwards. By now the recorder's entry
   * has ended and, if the call failed, its links have been severed.
   */
  default void close() {}
}
