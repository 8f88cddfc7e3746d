package dev.weft.internal.transport.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weft.internal.control.ControlChannel;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.TestTransports;
import dev.weft.internal.transport.Transport;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class HostProbeTest {
  @Test
  void ranksOfOneProcessShareMemory() {
    assertHosts(StubPeers.onEach(StubPeers.job(4, rank -> Map.of()), TestTransports::shm), "aaaa");
  }

  @Test
  void hostIdsSeparateRanks() {
    String hosts = "ab ab c";
    List<StubPeers> job =
        StubPeers.job(7, rank -> Map.of("WEFT_HOST_ID", hosts.substring(rank, rank + 1)));
    List<Transport> transports = StubPeers.onEach(job, TestTransports::shm);
    assertHosts(transports, hosts);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> transports.getFirst().open(new Lane(0, 7), 1));
  }

  @Test
  void oneRoundIsEnoughWhenEveryRankHasItsOwnHost() {
    List<StubPeers> job = StubPeers.job(3, rank -> Map.of("WEFT_HOST_ID", "host" + rank));
    assertHosts(StubPeers.onEach(job, TestTransports::shm), "abc");
    assertThat(job).allMatch(peers -> peers.rounds() == 1);
  }

  @Test
  void aRankThatLooksLocalButCannotBeMappedStandsAlone() {
    UnaryOperator<byte[]> otherNonce =
        offer -> {
          offer[Long.BYTES]++;
          return offer;
        };
    assertHosts(startWithOfferOf(2, otherNonce), "aaba");
    assertHosts(startWithOfferOf(0, otherNonce), "abcd");
  }

  @Test
  void aRankWithNothingToOfferStandsAlone() {
    assertHosts(startWithOfferOf(0, offer -> ShmDescription.NONE.encode()), "abbb");
  }

  @Test
  void aPeerIsReachedOnlyOnceItHasBeenAdded() {
    List<Transport> transports =
        StubPeers.onEach(
            StubPeers.job(3, rank -> Map.of()), peers -> ShmTransport.prepare(peers).agree());
    Transport first = transports.getFirst();
    first.addPeer(2);
    assertHosts(List.of(first), "aba");
    assertThatIllegalArgumentException().isThrownBy(() -> first.open(new Lane(0, 3), 1));
    first.addPeer(1);
    assertHosts(List.of(first), "aaa");
  }

  private static List<Transport> startWithOfferOf(int rank, UnaryOperator<byte[]> change) {
    return StubPeers.onEach(
        StubPeers.job(4, unused -> Map.of()),
        peers -> TestTransports.shm(peers.rank() == rank ? changing(peers, change) : peers));
  }

  private static ControlChannel changing(StubPeers peers, UnaryOperator<byte[]> change) {
    return (ControlChannel)
        Proxy.newProxyInstance(
            ControlChannel.class.getClassLoader(),
            new Class<?>[] {ControlChannel.class},
            (proxy, method, arguments) -> {
              if (method.getName().equals("publish")) {
                arguments[1] = change.apply((byte[]) arguments[1]);
              }
              return method.invoke(peers, arguments);
            });
  }

  /** Ranks with the same letter share memory, in the view of every rank. */
  private static void assertHosts(List<Transport> transports, String hosts) {
    for (Transport transport : transports) {
      for (int rank = 0; rank < hosts.length(); rank++) {
        for (int other = 0; other < hosts.length(); other++) {
          assertThat(transport.connects(rank, other))
              .as("ranks %d and %d", rank, other)
              .isEqualTo(hosts.charAt(rank) == hosts.charAt(other));
        }
      }
    }
  }
}
