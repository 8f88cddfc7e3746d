package dev.weft.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weft.internal.os.TcpSocket;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SocketStreamTest {
  @ParameterizedTest
  @CsvSource({"bbr, reno", "cubic, cubic"})
  void dataWithinAHostIsNotPacedByBbr(String before, String after) throws IOException {
    try (ServerSocketChannel server =
            ServerSocketChannel.open()
                .bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        SocketStream stream = new SocketStream(SocketChannel.open(server.getLocalAddress()));
        TcpSocket socket = new TcpSocket(stream.localAddress(), stream.remoteAddress())) {
      socket.setCongestionControl(before);
      assumeTrue(socket.congestionControl().equals(before), "the kernel offers no " + before);
      stream.beginData();
      assertThat(socket.congestionControl()).isEqualTo(after);
    }
  }
}
