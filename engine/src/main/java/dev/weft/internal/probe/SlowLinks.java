package dev.weft.internal.probe;

import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Tells which links are much slower than comparable ones. The baseline is the best quartile and not
 * the median, because one bad network card slows half the links of a small job.
 */
final class SlowLinks implements Predicate<LinkReading> {
  private static final int BANDWIDTH_FACTOR = 4;
  private static final int LATENCY_FACTOR = 10;

  /** The scheduler alone can add this much. */
  private static final long LATENCY_SLACK_NANOS = 50_000;

  private record Baseline(long latencyNanos, long bytesPerSecond) {}

  private final Function<LinkReading, String> category;
  private final Map<String, Baseline> baselines;

  /** Links are compared only with those to which {@code category} gives the same key. */
  SlowLinks(List<LinkReading> links, Function<LinkReading, String> category) {
    this.category = category;
    this.baselines =
        links.stream()
            .filter(link -> !link.isDead())
            .collect(
                Collectors.groupingBy(
                    category,
                    Collectors.collectingAndThen(Collectors.toList(), SlowLinks::baseline)));
  }

  @Override
  public boolean test(LinkReading link) {
    Baseline good = baselines.get(category.apply(link));
    return good != null
        && !link.isDead()
        && (link.bytesPerSecond() < good.bytesPerSecond / BANDWIDTH_FACTOR
            || link.latencyNanos() > good.latencyNanos * LATENCY_FACTOR + LATENCY_SLACK_NANOS);
  }

  private static Baseline baseline(List<LinkReading> alike) {
    int quartile = (alike.size() - 1) / 4;
    long[] latencies = alike.stream().mapToLong(LinkReading::latencyNanos).sorted().toArray();
    long[] bandwidths = alike.stream().mapToLong(LinkReading::bytesPerSecond).sorted().toArray();
    return new Baseline(latencies[quartile], bandwidths[alike.size() - 1 - quartile]);
  }
}
