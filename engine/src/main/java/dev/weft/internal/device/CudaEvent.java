package dev.weft.internal.device;

/**
 * A reusable CUDA event. The driver calls an event complete if it was never recorded, or was in an
 * earlier use, so this remembers whether it has been recorded in the present one.
 */
final class CudaEvent {
  private final CudaContext context;
  private final boolean timed;
  private long event;
  private volatile boolean recorded;

  CudaEvent(CudaContext context, boolean timed) {
    this.context = context;
    this.timed = timed;
  }

  /** Whether the stream has passed the event. Any thread may ask. */
  boolean isReached() {
    return recorded && context.isReached(event);
  }

  /** The time from this event to a later one, both timed and reached. */
  long nanosUntil(CudaEvent later) {
    return context.nanosBetween(event, later.event);
  }

  void record(long stream) {
    if (event == 0) {
      event = context.newEvent(timed);
    }
    context.record(event, stream);
    recorded = true;
  }

  void clear() {
    recorded = false;
  }

  void destroy() {
    if (event != 0) {
      context.destroyEvent(event);
    }
  }
}
