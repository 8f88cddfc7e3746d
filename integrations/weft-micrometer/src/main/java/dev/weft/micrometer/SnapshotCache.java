package dev.weft.micrometer;

import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.Metrics.Traffic;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets the meters of one scrape share snapshots. With one for each meter, the cost of a scrape
 * would grow with the square of the job's size.
 */
final class SnapshotCache {
  private static final long LIFETIME_NANOS = 1_000_000;

  /**
   * A snapshot, with its sums by transport.
   *
   * @param layout differs between snapshots that need different meters
   */
  record Reading(Metrics metrics, Map<String, Traffic> transports, String layout) {}

  private final Group group;
  private final Set<Object> readers = new HashSet<>();
  private @Nullable Reading reading;
  private long takenAt;

  SnapshotCache(Group group) {
    this.group = group;
  }

  /** A meter that comes back belongs to the next scrape, and so gets a new snapshot. */
  synchronized Reading read(Object meter) {
    boolean isNextScrape = readers.contains(meter);
    if (isNextScrape) {
      // Not when a snapshot expires in mid-scrape, or the next scrape would begin unnoticed.
      readers.clear();
    }
    if (reading == null || isNextScrape || System.nanoTime() - takenAt > LIFETIME_NANOS) {
      Metrics metrics = group.metrics();
      reading = new Reading(metrics, metrics.transports(), layoutOf(metrics));
      takenAt = System.nanoTime();
    }
    readers.add(meter);
    return reading;
  }

  /** Every meter compares it, which takes no time for a text that is interned. */
  private static String layoutOf(Metrics metrics) {
    StringBuilder layout = new StringBuilder().append(metrics.worldRank());
    metrics
        .peers()
        .forEach((peer, traffic) -> layout.append(' ').append(peer).append(traffic.transport()));
    return layout.toString().intern();
  }
}
