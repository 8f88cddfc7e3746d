package dev.weft.internal.recorder;

import dev.weft.internal.recorder.dump.CallState;
import java.lang.System.Logger.Level;

/**
 * Holds the two device events, such as CUDA's, that mark the start and the end of one call, and
 * remembers when polling first saw each of them happen.
 */
final class EventPair<E> {
  /** What is known of a call; times are when it was discovered, on {@link System#nanoTime}. */
  record Progress(CallState state, long startedAt, long endedAt, long durationNanos) {}

  private final EventKind<E> kind;
  private final E start;
  private final E end;
  private Progress progress = new Progress(CallState.SCHEDULED, CallSlot.NEVER, CallSlot.NEVER, -1);
  private boolean retired;

  EventPair(EventKind<E> kind, E start, E end) {
    this.kind = kind;
    this.start = start;
    this.end = end;
  }

  synchronized Progress poll(long now) {
    if (retired) {
      return progress;
    }
    try {
      if (progress.state() == CallState.SCHEDULED && kind.hasHappened(start)) {
        progress = new Progress(CallState.STARTED, now, CallSlot.NEVER, -1);
      }
      if (progress.state() == CallState.STARTED && kind.hasHappened(end)) {
        long duration = kind.nanosBetween(start, end);
        progress = new Progress(CallState.COMPLETED, progress.startedAt(), now, duration);
      }
    } catch (RuntimeException e) {
      // A broken device is the very case in which the dump is wanted.
      System.getLogger("dev.weft.recorder").log(Level.DEBUG, "an event cannot be polled", e);
    }
    return progress;
  }

  /** Polls for the last time; afterwards the owner may destroy the events. */
  synchronized void retire(long now) {
    poll(now);
    retired = true;
  }
}
