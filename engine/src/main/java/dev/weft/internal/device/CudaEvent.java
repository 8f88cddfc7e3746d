package dev.weft.internal.device;

/**
 * A reusable CUDA event. The driver calls an event complete if it was never recorded, or was in an
 * earlier use, so this remembers whether it has been placed in the present one.
 */
public final class CudaEvent {
  private final CudaContext context;
  private final boolean timed;
  private long event;
  private volatile boolean placed;

  CudaEvent(CudaContext context, boolean timed) {
    this.context = context;
    this.timed = timed;
  }

  /** Whether the stream has passed the mark. Any thread may ask. */
  public boolean isReached() {
    return placed && context.isReached(event);
  }

  /** The time from this mark to a later one, both timed and reached. */
  public long nanosUntil(CudaEvent later) {
    return context.nanosBetween(event, later.event);
  }

  void place(long stream) {
    if (event == 0) {
      event = context.newEvent(timed);
    }
    context.record(event, stream);
    placed = true;
  }

  void clear() {
    placed = false;
  }

  void destroy() {
    if (event != 0) {
      context.destroyEvent(event);
    }
  }
}
