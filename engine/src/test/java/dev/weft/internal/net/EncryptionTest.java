package dev.weft.internal.net;

import static dev.weft.internal.control.TestJobs.result;
import static dev.weft.internal.control.TestJobs.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weft.Config;
import dev.weft.internal.config.EncryptionSetting;
import dev.weft.internal.control.ControlPlane;
import dev.weft.internal.control.ReservedPort;
import dev.weft.internal.control.TestJobs;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EncryptionTest {
  private final ReservedPort port = new ReservedPort();
  private final List<Future<ControlPlane>> ranks = new CopyOnWriteArrayList<>();

  @AfterEach
  void release() {
    ranks.forEach(rank -> rank.cancel(true));
    port.close();
  }

  private Future<ControlPlane> joining(int rank, String coordinator, String encrypt, String token) {
    Config config =
        Config.builder()
            .environment(Map.of("WEFT_TOKEN", token, "WEFT_ENCRYPT", encrypt))
            .coordinator(coordinator)
            .rank(rank)
            .worldSize(2)
            .build();
    ranks.add(start(() -> ControlPlane.join(config)));
    return ranks.getLast();
  }

  private Future<ControlPlane> joining(int rank, String encrypt) {
    return joining(rank, port.coordinator(), encrypt, "s3cret");
  }

  @ParameterizedTest
  @CsvSource({
    "127.0.1.1, false", "10.1.2.3, false", "172.31.0.1, false", "192.168.0.1, false",
    "169.254.0.1, false", "::1, false", "fd12::1, false", "fe80::1, false",
    "172.32.0.1, true", "100.64.0.1, true", "192.0.2.1, true", "2001:db8::1, true"
  })
  void autoEncryptsIfEitherEndSeesAPublicAddress(String peer, boolean encrypts) throws IOException {
    EncryptionWish wish = EncryptionWish.of(EncryptionSetting.AUTO, InetAddress.getByName(peer));
    assertThat(wish.encryptsWith(EncryptionWish.PRIVATE_PEER)).isEqualTo(encrypts);
    assertThat(EncryptionWish.PRIVATE_PEER.encryptsWith(wish)).isEqualTo(encrypts);
    assertThat(wish.conflictWith(EncryptionWish.NEVER) != null).isEqualTo(encrypts);
  }

  @Test
  void anUnknownSettingIsRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> result(joining(0, "tls")))
        .withMessage("WEFT_ENCRYPT is \"tls\"; set it to auto, 1 or 0");
  }

  @ParameterizedTest
  @CsvSource({"1, 0", "0, 1", "1, auto", "auto, 1"})
  void ranksThatDisagreeGetAnError(String first, String second) {
    Future<ControlPlane> coordinator = joining(0, first);
    assertThatThrownBy(() -> result(joining(1, second)))
        .hasMessageContaining("WEFT_ENCRYPT is " + second + " here but " + first + " there");
    assertThat(coordinator).as("rank 0 waits for a rank that agrees").isNotDone();
    List<Config> configs =
        TestJobs.configs(2, rank -> Map.of("WEFT_ENCRYPT", rank == 0 ? first : second));
    for (Future<ControlPlane> rank :
        configs.stream().map(each -> start(() -> ControlPlane.join(each))).toList()) {
      assertThatThrownBy(() -> result(rank)).hasMessageContaining("WEFT_ENCRYPT is");
    }
  }

  @Test
  void aWrongTokenIsRefusedInsideTls() {
    Future<ControlPlane> first = joining(0, "1");
    assertThatThrownBy(() -> result(joining(1, port.coordinator(), "1", "guess")))
        .hasMessageContaining("WEFT_TOKEN differs");
    result(joining(1, "1")).close();
    result(first).close();
  }

  @Test
  void aRelayThatEndsTlsIsRefusedAndCannotReplayWhatItRead() throws Exception {
    Future<ControlPlane> first = joining(0, "1");
    SSLSocketFactory tls = TlsIdentity.generate().context().getSocketFactory();
    try (ServerSocket relay = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
      Future<ControlPlane> second = joining(1, "127.0.0.1:" + relay.getLocalPort(), "1", "s3cret");
      try (Socket search = relay.accept();
          Socket coordinator = connect()) {
        pass(coordinator, search);
      }
      byte[] wish;
      byte[] answer;
      try (Socket rank = relay.accept();
          Socket coordinator = connect()) {
        pass(coordinator, rank);
        wish = pass(rank, coordinator);
        SSLSocket fromRank = (SSLSocket) tls.createSocket(rank, null, true);
        Socket toCoordinator = tls.createSocket(coordinator, "localhost", 0, true);
        pass(toCoordinator, fromRank);
        answer = pass(fromRank, toCoordinator);
        assertThat(new MessageDecoder(pass(toCoordinator, fromRank)).getFlag()).isFalse();
        assertThatThrownBy(() -> result(second))
            .hasMessageContaining("a proxy on the way ends TLS");
      }
      try (Socket coordinator = connect()) {
        read(coordinator);
        write(coordinator, wish);
        Socket replay = tls.createSocket(coordinator, "localhost", 0, true);
        read(replay);
        write(replay, answer);
        assertThat(new MessageDecoder(read(replay)).getFlag()).isFalse();
      }
    }
    result(joining(1, "1")).close();
    result(first).close();
  }

  private Socket connect() throws InterruptedException {
    while (true) {
      try {
        return new Socket(port.address().getAddress(), port.address().getPort());
      } catch (IOException notListeningYet) {
        Thread.sleep(5);
      }
    }
  }

  private static byte[] pass(Socket from, Socket to) throws IOException {
    byte[] frame = read(from);
    write(to, frame);
    return frame;
  }

  private static byte[] read(Socket socket) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    return in.readNBytes(in.readInt());
  }

  private static void write(Socket socket, byte[] frame) throws IOException {
    socket.getOutputStream().write(new MessageEncoder().putBytes(frame).toBytes());
  }
}
