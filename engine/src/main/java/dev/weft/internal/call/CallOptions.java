package dev.weft.internal.call;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * What a view of a group adds to each of its calls.
 *
 * @param label the label, or {@link CallLabel#NONE}
 * @param timeoutNanos 0 for the job's timeout, and {@code Long.MAX_VALUE} for no limit
 */
public record CallOptions(CallLabel label, long timeoutNanos) {
  public static final CallOptions NONE = new CallOptions(CallLabel.NONE, 0);

  public CallOptions withTimeout(@Nullable Duration timeout) {
    if (timeout == null || !timeout.isPositive()) {
      throw new IllegalArgumentException(
          "the timeout is "
              + timeout
              + "; pass a positive time, or ChronoUnit.FOREVER.getDuration() for no limit");
    }
    return new CallOptions(label, TimeUnit.NANOSECONDS.convert(timeout));
  }

  public CallOptions labelled(@Nullable String text) {
    if (text == null) {
      throw new IllegalArgumentException("the label is null; pass a text, or \"\" for no label");
    }
    return new CallOptions(CallLabel.of(text), timeoutNanos);
  }

  /** Whether the calls are those of the group itself. */
  public boolean isPlain() {
    return timeoutNanos == 0 && label.digest() == 0;
  }
}
