package dev.weft.micrometer;

import static java.util.Objects.requireNonNull;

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
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/** One rank's meters in one registry. They change when the job grows or numbers its ranks anew. */
final class RankMeters {
  private static final String SECONDS = "seconds";

  private final MeterRegistry registry;
  private final SnapshotCache cache;
  private final Tags extraTags;

  // By name and tags.
  private final Map<List<Object>, Meter> meters = new HashMap<>();
  private final Map<List<Object>, Meter> obsolete = new HashMap<>();

  private volatile String layout = "";

  RankMeters(MeterRegistry registry, SnapshotCache cache, Tags extraTags) {
    this.registry = registry;
    this.cache = cache;
    this.extraTags = extraTags;
  }

  void register() {
    Reading now = cache.read(this);
    removeEarlierJob(tagsOf(now.metrics()));
    follow(now);
  }

  /** New meters come before old ones go, since a scrape that is under way must keep its names. */
  private synchronized void follow(Reading now) {
    layout = now.layout();
    obsolete.putAll(meters);
    meters.clear();
    addAll(now.metrics(), tagsOf(now.metrics()));
    obsolete.values().forEach(registry::remove);
    obsolete.clear();
  }

  private Tags tagsOf(Metrics metrics) {
    return extraTags.and("rank", Integer.toString(metrics.worldRank()));
  }

  private void addAll(Metrics metrics, Tags tags) {
    for (String operation : metrics.operations().keySet()) {
      calls(
          tags.and("operation", operation),
          now -> requireNonNull(now.metrics().operations().get(operation)));
    }
    for (String transport : metrics.transports().keySet()) {
      // A transport falls out of use when its cable is cut, or the job grows.
      Metrics.Traffic none = new Metrics.Traffic(transport, 0, 0, 0, 0, Duration.ZERO);
      traffic(
          "weft.transport",
          tags.and("transport", transport),
          now -> now.transports().getOrDefault(transport, none));
    }
    metrics
        .peers()
        .forEach(
            (peer, traffic) ->
                traffic(
                    "weft.peer",
                    tags.and("peer", peer.toString(), "transport", traffic.transport()),
                    now -> requireNonNull(now.metrics().peers().get(peer))));
    for (String cause : metrics.failures().keySet()) {
      counter(
          "weft.group.failures",
          null,
          "Groups that have failed",
          tags.and("cause", cause),
          now -> requireNonNull(now.metrics().failures().get(cause)));
    }
  }

  /** A registry would otherwise keep the old meters, and ignore the new ones of the same name. */
  private void removeEarlierJob(Tags tags) {
    List<Tag> wanted = tags.stream().toList();
    for (Meter meter : registry.getMeters()) {
      if (meter.getId().getName().startsWith("weft.")
          && meter.getId().getTags().containsAll(wanted)) {
        registry.remove(meter);
      }
    }
  }

  private void calls(Tags tags, Function<Reading, Calls> calls) {
    ToDoubleFunction<Reading> count = now -> (double) calls.apply(now).completed();
    ToDoubleFunction<Reading> time = now -> seconds(calls.apply(now).time());
    add(
        "weft.calls",
        tags,
        () ->
            FunctionTimer.builder(
                    "weft.calls", cache, _ -> (long) read(count), _ -> read(time), TimeUnit.SECONDS)
                .description("Calls that have succeeded, and how long they ran")
                .tags(tags)
                .register(registry));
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

  private void traffic(String prefix, Tags tags, Function<Reading, Traffic> traffic) {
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
  private void counter(
      String name,
      @Nullable String unit,
      String description,
      Tags tags,
      ToDoubleFunction<Reading> value) {
    add(
        name,
        tags,
        () ->
            FunctionCounter.builder(name, cache, _ -> read(value))
                .baseUnit(unit)
                .description(description)
                .tags(tags)
                .register(registry));
  }

  private void add(String name, Tags tags, Supplier<Meter> registration) {
    List<Object> key = List.of(name, tags);
    Meter earlier = obsolete.remove(key);
    meters.put(key, earlier == null ? registration.get() : earlier);
  }

  private double read(ToDoubleFunction<Reading> value) {
    Reading now = cache.read(value);
    if (!now.layout().equals(layout)) {
      follow(now);
    }
    return value.applyAsDouble(now);
  }

  private static double seconds(Duration time) {
    return time.toNanos() / 1e9;
  }
}
