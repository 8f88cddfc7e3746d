package dev.weft.internal.metrics;

import dev.weft.Metrics;
import java.time.Duration;

/** Counts the calls of one operation. */
public final class CallCounters {
  long failed;
  long waitedNanos;

  private long completed;
  private long bytes;
  private long nanos;

  public void completed(long size, long tookNanos) {
    completed++;
    bytes += size;
    nanos += tookNanos;
  }

  void add(CallCounters other) {
    completed += other.completed;
    failed += other.failed;
    bytes += other.bytes;
    nanos += other.nanos;
    waitedNanos += other.waitedNanos;
  }

  Metrics.Calls snapshot() {
    return new Metrics.Calls(
        completed, failed, bytes, Duration.ofNanos(nanos), Duration.ofNanos(waitedNanos));
  }
}
