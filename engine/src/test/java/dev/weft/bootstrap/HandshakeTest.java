package dev.weft.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.weft.bootstrap.Decoder.MalformedException;
import dev.weft.bootstrap.Handshake.RefusedException;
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

class HandshakeTest {
  private static final String TOKEN = "correct horse battery staple";
  private static final Hello HELLO =
      new Hello(Hello.Purpose.STREAM, 3, 1, 4, 99, new Topic("tcp", 12));

  private final Handshake.Secret secret = new Handshake.Secret(TOKEN);
  private final Handshake listener = new Handshake(secret);
  private final Handshake dialler = new Handshake(secret);

  private byte[] answer() throws RefusedException {
    return dialler.answer(new Decoder(listener.greet()), HELLO);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 63, 64, 65, 300})
  void aProofIsTheStandardHmac(int tokenLength) throws GeneralSecurityException {
    String token = "k".repeat(tokenLength);
    Mac mac = Mac.getInstance("HmacSHA256");
    mac.init(new SecretKeySpec(token.getBytes(StandardCharsets.UTF_8), "HmacSHA256"));
    byte[] message = HELLO.encode();
    assertThat(new Handshake.Secret(token).sign(message)).isEqualTo(mac.doFinal(message));
  }

  @Test
  void bothSidesProveTheTokenWithoutSendingIt() throws RefusedException {
    byte[] answer = answer();
    assertThat(listener.verify(new Decoder(answer))).isEqualTo(HELLO);
    dialler.confirm(new Decoder(listener.accept()));
    assertThat(new String(answer, StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
    assertThat(new String(listener.accept(), StandardCharsets.ISO_8859_1)).doesNotContain(TOKEN);
  }

  @Test
  void anAnswerIsGoodForOneConnectionOnly() throws RefusedException {
    byte[] answer = answer();
    listener.greet();
    assertThatThrownBy(() -> listener.verify(new Decoder(answer)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void aListenerCannotPassOffTheDiallersProofAsItsOwn() throws RefusedException {
    byte[] answer = answer();
    byte[] proof = Arrays.copyOfRange(answer, answer.length - 32, answer.length);
    byte[] verdict = new Encoder().putFlag(true).putBytes(proof).toBytes();
    assertThatThrownBy(() -> dialler.confirm(new Decoder(verdict)))
        .isInstanceOf(RefusedException.class);
  }

  @Test
  void anotherVersionIsRefusedByName() throws RefusedException {
    byte[] answer = ByteBuffer.wrap(answer()).putInt(4, Handshake.VERSION + 1).array();
    assertThatThrownBy(() -> listener.verify(new Decoder(answer)))
        .hasMessageContaining("same release");
  }

  @Test
  void noDamagedAnswerIsAccepted() throws RefusedException {
    byte[] answer = answer();
    Random random = new Random(1);
    for (int i = 0; i < 5_000; i++) {
      byte[] damaged = Fuzz.damage(answer, random);
      assertThatThrownBy(() -> listener.verify(new Decoder(damaged)))
          .isInstanceOfAny(RefusedException.class, MalformedException.class);
    }
  }

  @Test
  void damagedMessagesGiveValuesInRangeOrACleanError() {
    byte[] card = Card.mine(InetAddress.getLoopbackAddress(), 80).encode(new Encoder()).toBytes();
    byte[] greeting = listener.greet();
    Random random = new Random(2);
    for (int i = 0; i < 5_000; i++) {
      assertClean(catchThrowable(() -> Card.decode(new Decoder(Fuzz.damage(card, random)))));
      assertClean(
          catchThrowable(() -> dialler.answer(new Decoder(Fuzz.damage(greeting, random)), HELLO)));
      assertClean(
          catchThrowable(
              () -> {
                Hello hello = Hello.decode(new Decoder(Fuzz.damage(HELLO.encode(), random)));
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
