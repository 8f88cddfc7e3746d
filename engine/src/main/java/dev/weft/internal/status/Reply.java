package dev.weft.internal.status;

import dev.weft.internal.net.MessageDecoder;
import dev.weft.internal.net.MessageEncoder;
import java.nio.charset.StandardCharsets;

/** The answer to a {@link Question}, or the reason why there is none. */
final class Reply {
  final Reach reach;
  private final byte[] body;

  Reply(Reach reach, byte[] body) {
    this.reach = reach;
    this.body = body;
  }

  static Reply none(Reach reach, String reason) {
    return new Reply(reach, reason.getBytes(StandardCharsets.UTF_8));
  }

  boolean isAnswer() {
    return reach == Reach.ANSWERED;
  }

  MessageDecoder answer() {
    return new MessageDecoder(body);
  }

  String reason() {
    return isAnswer() ? "" : new String(body, StandardCharsets.UTF_8);
  }

  byte[] encode() {
    return new MessageEncoder().putByte(reach.ordinal()).putBytes(body).toBytes();
  }

  static Reply decode(MessageDecoder in) {
    return new Reply(in.getChoice(Reach.values()), in.getBytes());
  }
}
