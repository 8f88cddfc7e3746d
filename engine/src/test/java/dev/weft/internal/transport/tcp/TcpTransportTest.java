package dev.weft.internal.transport.tcp;

import static dev.weft.internal.transport.Traffic.complete;
import static dev.weft.internal.transport.Traffic.heap;
import static dev.weft.internal.transport.Traffic.scramble;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.abort;

import dev.weft.internal.config.TcpSettings;
import dev.weft.internal.transport.Lane;
import dev.weft.internal.transport.Link;
import dev.weft.internal.transport.LinkException;
import dev.weft.internal.transport.StubPeers;
import dev.weft.internal.transport.Traffic.Receive;
import dev.weft.internal.transport.Traffic.Send;
import dev.weft.internal.transport.Transport;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TcpTransportTest {
  @Test
  void worksOverIpv6() throws IOException {
    InetAddress loopback = InetAddress.ofLiteral("::1");
    try {
      new ServerSocket(0, 1, loopback).close();
    } catch (IOException e) {
      abort("this host has no IPv6");
    }
    sendOneMessage(StubPeers.job(2, rank -> Map.of(), loopback));
  }

  @ParameterizedTest
  @CsvSource({"1, 4", "4, 1", "2, 3"})
  void ranksThatDisagreeOnStripesAreToldSo(String sender, String receiver) {
    List<StubPeers> job =
        StubPeers.job(2, rank -> Map.of(TcpSettings.STRIPES, rank == 0 ? sender : receiver));
    assertThatThrownBy(() -> sendOneMessage(job))
        .isInstanceOf(LinkException.class)
        .hasMessageContaining("WEFT_TCP_STRIPES is " + sender + " on rank 0 but " + receiver);
  }

  @ParameterizedTest
  @CsvSource({", 1, 1", ", 4, 4", "1, 4, 1", "3, 1, 3"})
  void aLinkHasTheAdvisedStripesUnlessTheyAreSet(String setting, int advised, int expected) {
    List<StubPeers> job =
        StubPeers.job(2, rank -> setting == null ? Map.of() : Map.of(TcpSettings.STRIPES, setting));
    job.getFirst().adviseStripes(advised);
    sendOneMessage(job);
    assertThat(job.getFirst().connections()).isEqualTo(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"0", "17", "many"})
  void aBadNumberOfStripesNamesTheVariable(String stripes) {
    StubPeers peers = StubPeers.job(1, rank -> Map.of(TcpSettings.STRIPES, stripes)).getFirst();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TcpTransport.start(peers))
        .withMessageContaining("WEFT_TCP_STRIPES");
  }

  private static void sendOneMessage(List<StubPeers> job) {
    try (Transport first = TcpTransport.start(job.get(0));
        Transport second = TcpTransport.start(job.get(1))) {
      Link near = first.open(new Lane(0, 2), 1);
      Link far = second.open(new Lane(0, 2), 0);
      try {
        MemorySegment source = scramble(heap(1 << 20), 1);
        MemorySegment target = heap(1 << 20);
        complete(new Send(near, 1, source, false), new Receive(far, 1, target, 0));
        assertThat(target.mismatch(source)).isEqualTo(-1);
      } finally {
        near.close();
        far.close();
      }
    }
  }
}
