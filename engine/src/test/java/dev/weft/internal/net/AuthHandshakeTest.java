package dev.weft.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weft.internal.control.Fuzz;
import dev.weft.internal.net.AuthHandshake.RefusedException;
import dev.weft.internal.net.MessageDecoder.MalformedException;
import dev.weft.internal.rendezvous.PeerAddress;
import java.net.InetAddress;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.Random;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuthHandshakeTest {
  private static final String TOKEN = "correct horse battery staple";
  private static final ConnectRequest HELLO =
      new ConnectRequest(ConnectRequest.Purpose.STREAM, 3, 1, 4, 99, new Topic("tcp", 12));

  private final AuthHandshake.Secret secret = new AuthHandshake.Secret(TOKEN);
  private final AuthHandshake listener = new AuthHandshake(secret);
  private final AuthHandshake dialler = new AuthHandshake(secret);

  private byte[] answer() throws RefusedException {
    return dialler.answer(new MessageDecoder(listener.greet()), HELLO);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 63, 64, 65, 300})
  void aProofIsTheStandardHmac(int tokenLength) throws GeneralSecurityException {
    String token = "k".repeat(tokenLength);
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(token.getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
    byte[] message = HELLO.encode();
    assertThat(new AuthHandshake.Secret(token).sign(message)).isEqualTo(mac.doFinal(message));
  }

  @Test
  void bothSidesProveTheTokenWithoutSendingIt() throws RefusedException {
    byte[] answer = answer();
    assertThat(listener.verify(new MessageDecoder(answer))).isEqualTo(HELLO);
    dialler.confirm(new MessageDecoder(listener.accept()));
    assertThat(new String(answer, StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
    assertThat(new String(listener.accept(), StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
  }

  @Test
  void anAnswerIsGoodForOneConnectionOnly() throws RefusedException {
    byte[] answer = answer();
    listener.greet();
    assertThatThrownBy(() -> listener.verify(new MessageDecoder(answer)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void aListenerCannotPassOffTheDiallersProofAsItsOwn() throws RefusedException {
    byte[] answer = answer();
    byte[] proof = Arrays.copyOfRange(answer, answer.length - 32, answer.length);
    byte[] verdict = new MessageEncoder().putFlag(true).putBytes(proof).toBytes();
    assertThatThrownBy(() -> dialler.confirm(new MessageDecoder(verdict)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void anotherVersionIsRefusedByName() throws RefusedException {
    byte[] answer = ByteBuffer.wrap(answer()).putInt(4, AuthHandshake.VERSION + 1).array();
    assertThatThrownBy(() -> listener.verify(new MessageDecoder(answer)))
        .hasMessageContaining("same release");
  }

  @Test
  void noDamagedAnswerIsAccepted() throws RefusedException {
    byte[] answer = answer();
    Random random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      byte[] damaged = Fuzz.damage(answer, random);
      assertThatThrownBy(() -> listener.verify(new MessageDecoder(damaged)))
          .isInstanceOfAny(RefusedException.class, MalformedException.class);
    }
  }

  @Test
  void damagedMessagesGiveValuesInRangeOrACleanError() {
    byte[] card =
        PeerAddress.mine(InetAddress.getLoopbackAddress(), 80)
            .encode(new MessageEncoder())
            .toBytes();
    byte[] greeting = listener.greet();
    Random random = new Random(2);
    for (int i = 0; i < 5_000; i++) {
      assertClean(
          catchThrowable(() -> PeerAddress.decode(new MessageDecoder(Fuzz.damage(card, random)))));
      assertClean(
          catchThrowable(
              () -> dialler.answer(new MessageDecoder(Fuzz.damage(greeting, random)), HELLO)));
      assertClean(
          catchThrowable(
              () -> {
                ConnectRequest hello =
                    ConnectRequest.decode(new MessageDecoder(Fuzz.damage(HELLO.encode(), random)));
                assertThat(hello.from()).isBetween(0, hello.worldSize() - 1);
              }));
    }
  }

  private static void assertClean(Throwable thrown) {
    if (thrown != null) {
      assertThat(thrown).isInstanceOfAny(RefusedException.class, MalformedException.class);
    }
  }
}
