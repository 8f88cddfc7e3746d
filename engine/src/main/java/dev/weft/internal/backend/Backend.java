package dev.weft.internal.backend;

import dev.weft.internal.call.CallArguments;

/**
 * Carries out whole calls for one call queue. The queue orders the calls, records them and reports
 * their failures; the back end moves and reduces the data.
 */
public interface Backend {
  /**
   * Takes on a call, on the caller's thread at the moment when the call is made. Earlier calls may
   * still be running. It must not wait, and leaves any error but a full heap for {@link
   * BackendCall#awaitReady} to throw, because the call already has its place in the order.
   */
  BackendCall accept(CallArguments call);
}
