package dev.weft.internal.probe;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.TestJobs;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.Transport;
import dev.weft.internal.transport.tcp.TcpTransport;
import java.time.Duration;
import java.util.List;
import java.util.function.BiFunction;
import org.junit.jupiter.api.Test;

class AllLinksProbeTest {
  private static final Duration LONG = Duration.ofMinutes(10);

  @Test
  void aBrokenLinkIsMarkedOnEveryRankAndTheRestAreStillMeasured() {
    List<List<LinkReading>> byRank =
        measure(
            3,
            LONG,
            (control, tcp) ->
                (lane, peer) -> {
                  if (control.rank() + peer == 1) {
                    throw new LinkException(peer, "the cable is out");
                  }
                  return tcp.open(lane, peer);
                });
    assertThat(byRank).containsOnly(byRank.getFirst());
    assertThat(byRank.getFirst())
        .extracting(LinkReading::problem)
        .containsExactly("the cable is out", "", "");
  }

  @Test
  void aSilentLinkIsDead() {
    // Each end waits on a lane that the other never opens.
    List<List<LinkReading>> byRank =
        measure(
            2,
            Duration.ofMillis(100),
            (control, tcp) -> (lane, peer) -> tcp.open(new Lane(control.rank(), 2), peer));
    assertThat(byRank.getFirst())
        .extracting(LinkReading::status, LinkReading::problem)
        .containsExactly(tuple("dead", "nothing moved for 100 ms"));
  }

  @Test
  void aLinkIsSlowOnlyFarBehindItsLike() {
    List<LinkReading> links =
        List.of(
            reading("shm", 300, 9_000),
            reading("shm", 40_000, 3_000),
            reading("tcp", 20_000, 1_000),
            reading("tcp", 20_000, 110),
            reading("tcp", 20_000, 100),
            reading("tcp", 900_000, 1_000),
            reading("verbs", 900_000, 1));
    SlowLinks slow = new SlowLinks(links, LinkReading::transport);
    assertThat(links).map(slow::test).containsExactly(false, false, false, true, true, true, false);
  }

  private static LinkReading reading(String transport, long nanos, long megabytesPerSecond) {
    return new LinkReading(0, 1, transport, nanos, megabytesPerSecond * 1_000_000, "", false);
  }

  private static List<List<LinkReading>> measure(
      int size, Duration stallLimit, BiFunction<ControlPlane, Transport, Tampered> tamper) {
    try (TestJobs jobs = TestJobs.join(size)) {
      return jobs.onEach(
          control -> {
            try (Transport tcp = TcpTransport.start(control)) {
              Transport tampered = tamper.apply(control, tcp);
              return new AllLinksProbe(control, peer -> tampered, stallLimit, true).run();
            }
          });
    }
  }

  private interface Tampered extends Transport {
    @Override
    Link open(Lane lane, int peer);

    @Override
    default String name() {
      return "tcp";
    }

    @Override
    default boolean connects(int rank, int other) {
      return true;
    }

    @Override
    default void close() {}
  }
}
