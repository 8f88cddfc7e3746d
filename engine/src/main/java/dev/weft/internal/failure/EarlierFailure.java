package dev.weft.internal.failure;

import org.jspecify.annotations.Nullable;

/**
 * A failure of another group that this rank's program was told of, and that may be why it stops
 * calling this one. The coordinator's lock guards it, and nothing here allocates.
 */
final class EarlierFailure {
  /** A program that is giving up may still make a few calls, to save its state for instance. */
  private static final int CLEAN_UP_CALLS = 4;

  private final QueueInspector queues;
  private @Nullable Failure failure;
  private long failedGroup;
  private long lastProgress;

  EarlierFailure(QueueInspector queues) {
    this.queues = queues;
  }

  void renew(long group, Failure elsewhere) {
    failure = elsewhere;
    failedGroup = group;
    lastProgress = queues.progress() + CLEAN_UP_CALLS;
  }

  /** A program that closes the failed group and calls this one again is going on. */
  void closed(long group) {
    if (group == failedGroup) {
      lastProgress = Math.min(lastProgress, queues.progress());
    }
  }

  void recovered(long group) {
    if (group == failedGroup) {
      failure = null;
    }
  }

  /** The failure, unless this rank has got past it. */
  @Nullable Failure cause() {
    return queues.progress() <= lastProgress ? failure : null;
  }
}
