package dev.weft.internal.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.MessageEncoder;
import dev.weft.internal.os.Proc;
import dev.weft.internal.rendezvous.PeerAddress;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class LocalProcessProbeTest {
  @Test
  void aRebootEndsThePeersThatHadThisHostsNameAndAddresses() {
    assumeFalse(Proc.bootId().isEmpty(), "this kernel has no boot id");
    String earlierBoot = new UUID(0, 1).toString();
    String host = LocalAddresses.hostName();
    assertThat(hasEnded(earlierBoot, "127.0.0.1", host)).isTrue();
    assertThat(hasEnded(earlierBoot, "127.0.0.1", "not-" + host)).isFalse();
    assertThat(hasEnded(earlierBoot, "203.0.113.77", host)).isFalse();
    assertThat(hasEnded(Proc.bootId(), "127.0.0.1", host)).as("in another container").isFalse();
  }

  private static boolean hasEnded(String bootId, String address, String host) {
    MessageEncoder peer =
        new MessageEncoder().putText(bootId + "net:[1]").putText(bootId + "pid:[1]");
    var socket = new InetSocketAddress(InetAddress.ofLiteral(address), 0);
    return LocalProcessProbe.hasEndedHere(
        peer.putLong(1).putLong(1).toBytes(), new PeerAddress(List.of(socket), host));
  }
}
