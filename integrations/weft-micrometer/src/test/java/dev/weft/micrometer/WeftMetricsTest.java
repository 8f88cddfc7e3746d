package dev.weft.micrometer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Group;
import dev.weft.GroupAbortedException;
import dev.weft.Metrics;
import dev.weft.ReduceOp;
import dev.weft.testing.LocalRanks;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.config.MeterFilter;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.prometheus.metrics.exporter.httpserver.HTTPServer;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class WeftMetricsTest {
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);

  @Test
  void aScrapeOverHttpShowsEachRanksCounts() throws IOException {
    List<Metrics> metrics =
        LocalRanks.of(2)
            .with(config -> config.transport("tcp"))
            .call(
                world -> {
                  new WeftMetrics(world).bindTo(registry);
                  world.allReduce(new float[10], ReduceOp.SUM);
                  try (Group subgroup = world.split(0, 0)) {
                    subgroup.allReduce(new float[5], ReduceOp.SUM);
                  }
                  if (world.rank() == 0) {
                    world.sendBytes(new byte[100], 1);
                  } else {
                    world.recvBytes(0);
                  }
                  return world.metrics();
                });
    System.gc();

    assertThat(samples(scrapeOverHttp()))
        .containsEntry("weft_calls_seconds_count{operation=all_reduce,rank=0}", 2.0)
        .containsEntry("weft_calls_size_bytes_total{operation=all_reduce,rank=1}", 60.0)
        .containsEntry("weft_calls_failed_total{operation=all_reduce,rank=1}", 0.0)
        // Both also exchanged 8 bytes to split, and a length went before the bytes.
        .containsEntry("weft_peer_sent_bytes_total{peer=1,rank=0,transport=tcp}", 176.0)
        .containsEntry("weft_peer_received_bytes_total{peer=1,rank=0,transport=tcp}", 68.0)
        .containsEntry("weft_transport_messages_sent_total{rank=0,transport=tcp}", 5.0)
        .containsEntry("weft_transport_messages_received_total{rank=0,transport=tcp}", 3.0)
        .containsEntry(
            "weft_peer_waiting_seconds_total{peer=0,rank=1,transport=tcp}",
            metrics.get(1).peers().get(0).waiting().toNanos() / 1e9)
        .containsEntry(
            "weft_calls_seconds_sum{operation=recv,rank=1}",
            metrics.get(1).operations().get("recv").time().toNanos() / 1e9);
  }

  @Test
  void eachScrapeIsCurrentAndALaterJobReplacesTheEarlier() {
    String calls = "weft_calls_seconds_count{job=a,operation=barrier,rank=0}";
    String failures = "weft_group_failures_total{cause=aborted,job=a,rank=0}";
    for (int job = 0; job < 2; job++) {
      LocalRanks.of(1)
          .run(
              world -> {
                new WeftMetrics(world, Tags.of("job", "a")).bindTo(registry);
                for (int made = 0; made < 3; made++) {
                  assertThat(samples(registry.scrape()))
                      .containsEntry(calls, (double) made)
                      .containsEntry(failures, 0.0);
                  world.barrier();
                }
                world.abort();
                assertThatThrownBy(world::barrier).isInstanceOf(GroupAbortedException.class);
                assertThat(samples(registry.scrape())).containsEntry(failures, 1.0);
              });
    }
  }

  @Test
  void theScrapeAfterASlowOneIsCurrentToo() {
    LocalRanks.of(1)
        .run(
            world -> {
              SnapshotCache cache = new SnapshotCache(world);
              // Only warm code comes back within a snapshot's lifetime.
              for (int scrape = 0; scrape < 20; scrape++) {
                cache.read("first meter");
                Thread.sleep(2);
                SnapshotCache.Reading late = cache.read("last meter");
                assertThat(cache.read("first meter")).isNotSameAs(late);
              }
            });
  }

  @Test
  void theMetersFollowAJobThatGrowsAndNumbersItsRanksAnew() {
    Metrics two = LocalRanks.of(2).call(Group::metrics).get(0);
    Metrics three = LocalRanks.of(3).call(Group::metrics).get(1);
    Map<Integer, Metrics.Traffic> peersEver = new HashMap<>(two.peers());
    peersEver.putAll(three.peers());
    AtomicReference<Metrics> current = new AtomicReference<>(two);
    Group growing =
        (Group)
            Proxy.newProxyInstance(
                Group.class.getClassLoader(),
                new Class<?>[] {Group.class},
                (_, _, _) -> current.get());
    new WeftMetrics(growing).bindTo(registry);
    assertThat(samples(registry.scrape()).keySet()).allMatch(key -> key.contains("rank=0"));

    current.set(new Metrics(1, three.operations(), peersEver, three.failures()));
    registry.scrape();
    assertThat(samples(registry.scrape()).keySet())
        .allMatch(key -> key.contains("rank=1"))
        .anyMatch(key -> key.startsWith("weft_peer_sent_bytes_total{peer=2,"))
        .anyMatch(key -> key.startsWith("weft_calls_seconds_count{"));
  }

  @Test
  void theManualNamesEveryMeterAndItsFilterDropsOnlyThoseOfPeers() throws IOException {
    registry.config().meterFilter(MeterFilter.denyNameStartsWith("weft.peer"));
    LocalRanks.of(2).run(world -> new WeftMetrics(world).bindTo(registry));
    List<String> names =
        samples(registry.scrape()).keySet().stream().map(key -> key.split("\\{", -1)[0]).toList();
    assertThat(names)
        .contains("weft_transport_sent_bytes_total")
        .noneMatch(n -> n.contains("peer"));
    assertThat(Files.readString(Path.of("../../docs/metrics.md"))).contains(names);
  }

  private String scrapeOverHttp() throws IOException {
    try (HTTPServer server =
            HTTPServer.builder()
                .inetAddress(InetAddress.ofLiteral("127.0.0.1"))
                .port(0)
                .registry(registry.getPrometheusRegistry())
                .buildAndStart();
        InputStream page =
            URI.create("http://127.0.0.1:" + server.getPort() + "/metrics").toURL().openStream()) {
      return new String(page.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private static Map<String, Double> samples(String page) {
    return page.lines()
        .filter(line -> !line.startsWith("#"))
        .map(line -> line.replace("\"", "").split(" ", -1))
        .collect(Collectors.toMap(parts -> parts[0], parts -> Double.valueOf(parts[1])));
  }
}
