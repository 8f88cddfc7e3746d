package dev.weft.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.testsupport.ChildJvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import javax.net.ssl.SSLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsStreamTest {
  /** Two ends of a connection on loopback, ready for data. */
  private static final class Ends implements AutoCloseable {
    final SocketChannel raw;
    final TlsStream sender;
    final TlsStream receiver;

    Ends() throws IOException {
      TlsIdentity identity = TlsIdentity.generate();
      try (ServerSocketChannel server = ServerSocketChannel.open()) {
        server.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        raw = SocketChannel.open(server.getLocalAddress());
        receiver = new TlsStream(new SocketStream(server.accept()), identity.newEngine(false));
      }
      sender = new TlsStream(new SocketStream(raw), identity.newEngine(true));
      receiver.write(ByteBuffer.allocate(1));
      while (sender.read(ByteBuffer.allocate(1)) == 0) {
        receiver.read(ByteBuffer.allocate(1));
      }
      sender.beginData();
      receiver.beginData();
    }

    @Override
    public void close() throws IOException {
      sender.close();
      receiver.close();
    }
  }

  @Test
  void bytesAndCountsSurviveAnyDivision() throws IOException {
    main(new String[0]);
  }

  @Test
  void keysAreRenewedInTheMiddleOfAStream(@TempDir Path folder) throws IOException {
    Path limits =
        Files.writeString(
            folder.resolve("security"), "jdk.tls.keyLimits=AES/GCM/NoPadding KeyUpdate 2^17");
    String log =
        ChildJvm.of(TlsStreamTest.class)
            .flags("-Djava.security.properties=" + limits, "-Djavax.net.debug=ssl")
            .run()
            .succeeded();
    assertThat(log).contains("KeyUpdate");
  }

  public static void main(String[] args) throws IOException {
    Random random = new Random(1);
    byte[] data = new byte[1 << 20];
    random.nextBytes(data);
    try (Ends ends = new Ends()) {
      ByteBuffer source = ByteBuffer.allocateDirect(data.length).put(data).flip();
      ByteBuffer target = ByteBuffer.allocate(data.length);
      while (target.position() < data.length) {
        ends.sender.write(shorten(source, random));
        ends.sender.flush();
        ends.receiver.read(shorten(target, random));
        assertThat(received(ends.receiver, target))
            .isLessThanOrEqualTo(source.position() + ends.sender.overheadSent());
      }
      assertThat(target.array()).isEqualTo(data);
      assertThat(received(ends.receiver, target))
          .isGreaterThan(data.length)
          .isEqualTo(data.length + ends.sender.overheadSent());
      ends.sender.shutdownOutput();
      assertThat(readSome(ends.receiver)).isEqualTo(-1);
    }
  }

  private static long received(TlsStream stream, ByteBuffer target) throws IOException {
    return target.position() + stream.overheadReceived() + stream.available();
  }

  private static ByteBuffer shorten(ByteBuffer buffer, Random random) {
    int step = random.nextInt(1 << random.nextInt(18));
    return buffer.limit(Math.min(buffer.capacity(), buffer.position() + step));
  }

  private static int readSome(TlsStream stream) throws IOException {
    int count = 0;
    while (count == 0) {
      count = stream.read(ByteBuffer.allocate(100));
    }
    return count;
  }

  @Test
  void aForgedRecordIsAnErrorAndNoData() throws IOException {
    try (Ends ends = new Ends()) {
      ends.raw.write(ByteBuffer.allocate(45).put(new byte[] {23, 3, 3, 0, 40}).rewind());
      assertThatThrownBy(() -> readSome(ends.receiver)).isInstanceOf(SSLException.class);
    }
  }
}
