package dev.weft.internal.recorder;

/**
 * How to read events of one type, such as CUDA's. Both methods may be called from any thread and
 * must not block. If one throws, the event counts as not having happened.
 *
 * @param <E> the event type
 */
public interface EventKind<E> {
  /** Whether the work before the event is done. */
  boolean hasHappened(E event);

  /** The time between two events that have both happened. */
  long nanosBetween(E start, E end);
}
