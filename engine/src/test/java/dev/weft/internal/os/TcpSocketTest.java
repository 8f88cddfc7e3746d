package dev.weft.internal.os;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TcpSocketTest {
  @ParameterizedTest
  @CsvSource({"INET, 127.0.0.1", "INET6, 127.0.0.1", "INET6, ::1"})
  void theKernelTellsTheRoundTripAndCongestionControl(StandardProtocolFamily family, String address)
      throws IOException {
    assumeTrue(Linux.isAvailable());
    try (ServerSocketChannel server = listen(family, address);
        SocketChannel client = SocketChannel.open(server.getLocalAddress());
        TcpSocket socket =
            new TcpSocket(
                (InetSocketAddress) client.getLocalAddress(),
                (InetSocketAddress) client.getRemoteAddress())) {
      assertThat(socket.congestionControl()).matches("\\w+");
      assertThat(socket.roundTripMicros()).isPositive();
    }
  }

  @Test
  void aConnectionThatDoesNotExistTellsNothing() {
    InetSocketAddress nowhere = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
    try (TcpSocket socket = new TcpSocket(nowhere, nowhere)) {
      assertThat(socket.congestionControl()).isEmpty();
      assertThat(socket.roundTripMicros()).isZero();
    }
  }

  private static ServerSocketChannel listen(StandardProtocolFamily family, String address) {
    try {
      return ServerSocketChannel.open(family)
          .bind(new InetSocketAddress(InetAddress.ofLiteral(address), 0));
    } catch (IOException | UnsupportedOperationException | UnsupportedAddressTypeException e) {
      return abort("this host has no IPv6");
    }
  }
}
