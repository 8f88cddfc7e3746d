package dev.weft.internal.rendezvous;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weft.internal.net.AuthHandshake;
import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.EncryptionWish;
import dev.weft.internal.net.JobToken;
import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;

/** Makes one handshake on a blocking socket, as a process that is not in the job. */
final class Outsider {
  private Outsider() {}

  /** Asserts that the request is turned away, and returns the reason. */
  static String refusal(InetSocketAddress at, String token, ConnectRequest request)
      throws Exception {
    try (Socket socket = new Socket(at.getAddress(), at.getPort())) {
      AuthHandshake handshake = new AuthHandshake(new JobToken(token), EncryptionWish.PRIVATE_PEER);
      MessageEncoder frames = new MessageEncoder().putBytes(handshake.stateWish(frame(socket)));
      socket.getOutputStream().write(frames.putBytes(handshake.answer(request)).toBytes());
      MessageDecoder verdict = frame(socket);
      assertThat(verdict.getFlag()).isFalse();
      return verdict.getText();
    }
  }

  private static MessageDecoder frame(Socket socket) throws IOException {
    DataInputStream in = new DataInputStream(socket.getInputStream());
    return new MessageDecoder(in.readNBytes(in.readInt()));
  }
}
