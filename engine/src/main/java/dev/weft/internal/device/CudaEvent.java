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
  private volatile boolean reached;

  CudaEvent(CudaContext context, boolean timed) {
    this.context = context;
    this.timed = timed;
  }

  /** Whether the stream has passed the event. Any thread may ask. */
  boolean isReached() {
    if (!reached && recorded && context.isReached(event)) {
      reached = true;
    }
    return reached;
  }

  /** The same, as far as it is known without asking the driver. */
  boolean isKnownReached() {
    return reached;
  }

  /** Saves asking the driver, once a later event of the same stream has been reached. */
  void noteReached() {
    reached = true;
  }

  boolean isRecorded() {
    return recorded;
  }

  /** Makes a stream wait for the event as it is recorded now, whatever becomes of it later. */
  void holdBack(CudaContext owner, long stream) {
    if (!reached) {
      owner.holdBack(stream, event);
    }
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
    reached = false;
    recorded = true;
  }

  void clear() {
    recorded = false;
    reached = false;
  }

  void destroy() {
    if (event != 0) {
      context.destroyEvent(event);
    }
  }
}
