package dev.weft.internal.metrics;

import dev.weft.Metrics;
import java.time.Duration;

/** Counts the calls of one operation. */
final class CallCounters {
  long completed;
  long failed;
  long bytes;
  long nanos;
  long waitedNanos;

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
