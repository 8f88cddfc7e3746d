package dev.weft.internal.probe;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Tells which links are far behind their like. The yardstick is the best quartile and not the
 * median, because one bad network card spoils half the links of a small job.
 */
final class SlowLinks implements Predicate<LinkReading> {
  private static final int BANDWIDTH_FACTOR = 4;
  private static final int LATENCY_FACTOR = 10;

  /** The scheduler alone can add this much. */
  private static final long LATENCY_SLACK_NANOS = 50_000;

  private record Yardstick(long latencyNanos, long bytesPerSecond) {}

  private final Function<LinkReading, String> likeness;
  private final Map<String, Yardstick> yardsticks;

  /** Links are compared only with those to which {@code likeness} gives the same key. */
  SlowLinks(List<LinkReading> links, Function<LinkReading, String> likeness) {
    this.likeness = likeness;
    this.yardsticks =
        links.stream()
            .filter(link -> !link.isDead())
            .collect(
                Collectors.groupingBy(
                    likeness,
                    Collectors.collectingAndThen(Collectors.toList(), SlowLinks::yardstick)));
  }

  @Override
  public boolean test(LinkReading link) {
    Yardstick good = yardsticks.get(likeness.apply(link));
    return good != null
        && !link.isDead()
        && (link.bytesPerSecond() < good.bytesPerSecond / BANDWIDTH_FACTOR
            || link.latencyNanos() > good.latencyNanos * LATENCY_FACTOR + LATENCY_SLACK_NANOS);
  }

  private static Yardstick yardstick(List<LinkReading> alike) {
    int quartile = (alike.size() - 1) / 4;
    long[] latencies = alike.stream().mapToLong(LinkReading::latencyNanos).sorted().toArray();
    long[] bandwidths = alike.stream().mapToLong(LinkReading::bytesPerSecond).sorted().toArray();
    return new Yardstick(latencies[quartile], bandwidths[alike.size() - 1 - quartile]);
  }
}
