package dev.weft.micrometer;

import static java.util.Objects.requireNonNull;

import dev.weft.Group;
import dev.weft.Metrics;
import dev.weft.Metrics.Calls;
import dev.weft.Metrics.Traffic;
import dev.weft.micrometer.SnapshotCache.Reading;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.BaseUnits;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * Publishes one rank's {@link Metrics} as meters whose names start with {@code weft.} and whose tag
 * {@code rank} is the world rank. The meters are read only when the registry asks, so they cost a
 * call nothing.
 *
 * {@snippet :
 * new WeftMetrics(world).bindTo(registry);
 * }
 *
 * <p>Bind once for each job: the meters cover all of the rank's groups, also those that are split
 * or shrunk later. Binding a later job with the same rank and tags replaces the earlier meters.
 */
public final class WeftMetrics implements MeterBinder {
  private static final String SECONDS = "seconds";

  private final Group group;
  private final Tags extraTags;

  /**
   * Describes the meters of a rank.
   *
   * @param group any of the rank's groups, which may be closed later
   */
  public WeftMetrics(Group group) {
    this(group, Tags.empty());
  }

  /**
   * Describes the meters of a rank, with more tags.
   *
   * @param group any of the rank's groups, which may be closed later
   * @param tags added to every meter, such as the job's name
   */
  public WeftMetrics(Group group, Iterable<Tag> tags) {
    if (group == null) {
      throw new IllegalArgumentException("the group is null; pass the one from Weft.init()");
    }
    this.group = group;
    this.extraTags = Tags.of(tags);
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    Metrics metrics = group.metrics();
    Tags tags = extraTags.and("rank", Integer.toString(metrics.worldRank()));
    removeEarlierJob(registry, tags);
    Registrar meters = new Registrar(registry, new SnapshotCache(group));
    for (String operation : metrics.operations().keySet()) {
      meters.calls(
          tags.and("operation", operation),
          now -> requireNonNull(now.metrics().operations().get(operation)));
    }
    for (String transport : metrics.transports().keySet()) {
      // A transport falls out of use when its cable is cut, or the job grows.
      Metrics.Traffic none = new Metrics.Traffic(transport, 0, 0, 0, 0, Duration.ZERO);
      meters.traffic(
          "weft.transport",
          tags.and("transport", transport),
          now -> now.transports().getOrDefault(transport, none));
    }
    metrics
        .peers()
        .forEach(
            (peer, traffic) ->
                meters.traffic(
                    "weft.peer",
                    tags.and("peer", peer.toString(), "transport", traffic.transport()),
                    now -> requireNonNull(now.metrics().peers().get(peer))));
    for (String cause : metrics.failures().keySet()) {
      meters.counter(
          "weft.group.failures",
          null,
          "Groups that have failed",
          tags.and("cause", cause),
          now -> requireNonNull(now.metrics().failures().get(cause)));
    }
  }

  /** A registry would otherwise keep the old meters, and ignore the new ones of the same name. */
  private static void removeEarlierJob(MeterRegistry registry, Tags tags) {
    List<Tag> wanted = tags.stream().toList();
    for (Meter meter : registry.getMeters()) {
      if (meter.getId().getName().startsWith("weft.")
          && meter.getId().getTags().containsAll(wanted)) {
        registry.remove(meter);
      }
    }
  }

  private record Registrar(MeterRegistry registry, SnapshotCache cache) {
    void calls(Tags tags, Function<Reading, Calls> calls) {
      ToDoubleFunction<Reading> count = now -> (double) calls.apply(now).completed();
      ToDoubleFunction<Reading> time = now -> seconds(calls.apply(now).time());
      FunctionTimer.builder(
              "weft.calls", cache, _ -> (long) read(count), _ -> read(time), TimeUnit.SECONDS)
          .description("Calls that have succeeded, and how long they ran")
          .tags(tags)
          .register(registry);
      counter(
          "weft.calls.failed",
          null,
          "Calls that threw because their group failed",
          tags,
          now -> (double) calls.apply(now).failed());
      counter(
          "weft.calls.size",
          BaseUnits.BYTES,
          "The size of the calls that have succeeded",
          tags,
          now -> (double) calls.apply(now).bytes());
      counter(
          "weft.calls.waiting",
          SECONDS,
          "Time that calls have waited for peers",
          tags,
          now -> seconds(calls.apply(now).waiting()));
    }

    void traffic(String prefix, Tags tags, Function<Reading, Traffic> traffic) {
      counter(
          prefix + ".sent",
          BaseUnits.BYTES,
          "Bytes sent",
          tags,
          now -> (double) traffic.apply(now).sentBytes());
      counter(
          prefix + ".received",
          BaseUnits.BYTES,
          "Bytes received",
          tags,
          now -> (double) traffic.apply(now).receivedBytes());
      counter(
          prefix + ".messages.sent",
          null,
          "Messages sent",
          tags,
          now -> (double) traffic.apply(now).sentMessages());
      counter(
          prefix + ".messages.received",
          null,
          "Messages received",
          tags,
          now -> (double) traffic.apply(now).receivedMessages());
      counter(
          prefix + ".waiting",
          SECONDS,
          "Time that calls have waited",
          tags,
          now -> seconds(traffic.apply(now).waiting()));
    }

    /** A meter holds its object weakly, so it is the function that keeps the cache alive. */
    void counter(
        String name,
        @Nullable String unit,
        String description,
        Tags tags,
        ToDoubleFunction<Reading> value) {
      FunctionCounter.builder(name, cache, _ -> read(value))
          .baseUnit(unit)
          .description(description)
          .tags(tags)
          .register(registry);
    }

    private double read(ToDoubleFunction<Reading> value) {
      return value.applyAsDouble(cache.read(value));
    }

    private static double seconds(Duration time) {
      return time.toNanos() / 1e9;
    }
  }
}
