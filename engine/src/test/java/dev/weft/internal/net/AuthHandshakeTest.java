package dev.weft.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weft.internal.control.Fuzz;
import dev.weft.internal.net.AuthHandshake.RefusedException;
import dev.weft.internal.net.MessageDecoder.MalformedException;
import dev.weft.internal.rendezvous.PeerAddress;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuthHandshakeTest {
  private static final String TOKEN = "correct horse battery staple";
  private static final ConnectRequest REQUEST =
      new ConnectRequest.ToMember(99, 1, 3, 33, 11, new Topic("tcp", 12));

  private final JobToken token = new JobToken(TOKEN);
  private final AuthHandshake acceptor = new AuthHandshake(token, EncryptionWish.PRIVATE_PEER);
  private final AuthHandshake connector = new AuthHandshake(token, EncryptionWish.PRIVATE_PEER);

  private byte[] answer() throws RefusedException {
    byte[] wish = connector.stateWish(new MessageDecoder(acceptor.greet(Greeting.NOBODY)));
    acceptor.readWish(new MessageDecoder(wish));
    return connector.answer(REQUEST);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 63, 64, 65, 300})
  void aProofIsTheStandardHmac(int tokenLength) throws GeneralSecurityException {
    String value = "k".repeat(tokenLength);
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(value.getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
    byte[] message = REQUEST.encode();
    assertThat(new JobToken(value).sign(message)).isEqualTo(mac.doFinal(message));
  }

  @Test
  void bothSidesProveTheTokenWithoutSendingIt() throws RefusedException {
    byte[] answer = answer();
    assertThat(acceptor.verify(new MessageDecoder(answer))).isEqualTo(REQUEST);
    assertThat(connector.confirm(new MessageDecoder(acceptor.accept(2)))).isEqualTo(2);
    assertThat(new String(answer, StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
    assertThat(new String(acceptor.accept(1), StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
  }

  @Test
  void anAnswerIsGoodForOneConnectionOnly() throws RefusedException {
    byte[] answer = answer();
    acceptor.greet(Greeting.NOBODY);
    assertThatThrownBy(() -> acceptor.verify(new MessageDecoder(answer)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void anAcceptorCannotPassOffTheConnectorsProofAsItsOwn() throws RefusedException {
    byte[] answer = answer();
    byte[] proof = Arrays.copyOfRange(answer, answer.length - 32, answer.length);
    byte[] reply = new MessageEncoder().putFlag(true).putBytes(proof).toBytes();
    assertThatThrownBy(() -> connector.confirm(new MessageDecoder(reply)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void aWishForTlsCannotBeErasedOnTheWay() throws RefusedException {
    AuthHandshake wary = new AuthHandshake(token, EncryptionWish.PUBLIC_PEER);
    byte[] greeting = wary.greet(Greeting.NOBODY);
    greeting[greeting.length - 1] = (byte) EncryptionWish.PRIVATE_PEER.ordinal();
    wary.readWish(new MessageDecoder(connector.stateWish(new MessageDecoder(greeting))));
    assertThatThrownBy(() -> wary.verify(new MessageDecoder(connector.answer(REQUEST))))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void anotherVersionIsRefusedByName() throws RefusedException {
    byte[] answer = ByteBuffer.wrap(answer()).putInt(4, AuthHandshake.VERSION + 1).array();
    assertThatThrownBy(() -> acceptor.verify(new MessageDecoder(answer)))
        .hasMessageContaining("same release");
  }

  @Test
  void noDamagedAnswerIsAccepted() throws RefusedException {
    byte[] answer = answer();
    Random random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      byte[] damaged = Fuzz.damage(answer, random);
      assertThatThrownBy(() -> acceptor.verify(new MessageDecoder(damaged)))
          .isInstanceOfAny(RefusedException.class, MalformedException.class);
    }
  }

  @Test
  void damagedMessagesGiveValuesInRangeOrACleanError() {
    byte[] address =
        new PeerAddress(
                List.of(new InetSocketAddress(InetAddress.getLoopbackAddress(), 80)), "node7")
            .encode(new MessageEncoder())
            .toBytes();
    byte[] greeting = acceptor.greet(Greeting.NOBODY);
    Random random = new Random(2);
    for (int i = 0; i < 5_000; i++) {
      assertClean(
          catchThrowable(
              () -> PeerAddress.decode(new MessageDecoder(Fuzz.damage(address, random)))));
      assertClean(
          catchThrowable(
              () -> connector.stateWish(new MessageDecoder(Fuzz.damage(greeting, random)))));
      assertClean(
          catchThrowable(
              () -> {
                byte[] join = new ConnectRequest.ToJoin(3, 4, "a", 5).encode();
                if (ConnectRequest.decode(new MessageDecoder(Fuzz.damage(join, random)))
                    instanceof ConnectRequest.ToJoin request) {
                  assertThat(request.rank()).isBetween(0, request.worldSize() - 1);
                }
                if (ConnectRequest.decode(new MessageDecoder(Fuzz.damage(REQUEST.encode(), random)))
                    instanceof ConnectRequest.ToMember member) {
                  assertThat(member.rank()).isNotNegative();
                }
              }));
    }
  }

  private static void assertClean(Throwable thrown) {
    if (thrown != null) {
      assertThat(thrown).isInstanceOfAny(RefusedException.class, MalformedException.class);
    }
  }
}
