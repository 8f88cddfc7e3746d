package dev.weft.internal.net;

import dev.weft.internal.text.MessageFormats;
import java.security.MessageDigest;

/**
 * One side of the frames that open every connection, in which both agree on encryption and prove
 * that they have the job's token.
 *
 * <pre>
 * acceptor:  magic, version, nonce, greeting, wish
 * connector: magic, wish
 *            (if they encrypt: the TLS handshake, and then a frame from the acceptor)
 * connector: magic, version, nonce, request, proof
 * acceptor:  accepted, proof, stripes  |  refused, reason
 * </pre>
 *
 * A proof is HMAC-SHA-256 under the token, over the prover's role, both nonces, both wishes, the
 * acceptor's certificate and the request. A relay that ends TLS must show a certificate of its own,
 * so the proofs fail. The connector proves first, so whoever connects without the token gets
 * nothing to guess it from.
 */
public final class AuthHandshake {
  public static final int MAGIC = 0x57454654;
  public static final int VERSION = 2;
  private static final int NONCE_BYTES = 16;
  private static final byte[] NOTHING = {};
  private static final String CONNECTOR = "connector";
  private static final String ACCEPTOR = "acceptor";

  /** How a refusal for a wrong proof begins. */
  public static final String DIFFERS = "WEFT_TOKEN differs";

  private static final String REMEDY =
      "give every rank the same WEFT_TOKEN, or set it on none and copy ~/"
          + JobToken.FILE_NAME
          + " from rank 0's host to the others";

  /** The other side is not a member, or says that this one is not. */
  static final class RefusedException extends Exception {
    private static final long serialVersionUID = 1L;

    RefusedException(String reason) {
      super(reason);
    }
  }

  private final EncryptionWish wish;
  private JobToken token;
  private EncryptionWish theirWish;
  private byte[] wishes = NOTHING;
  private byte[] certificate = NOTHING;
  private byte[] acceptorNonce = NOTHING;
  private byte[] connectorNonce = NOTHING;
  private byte[] request = NOTHING;
  private Greeting greeted = Greeting.NOBODY;

  public AuthHandshake(JobToken token, EncryptionWish wish) {
    this.token = token;
    this.wish = wish;
    theirWish = wish;
  }

  byte[] greet(Greeting greeting) {
    acceptorNonce = token.nonce(NONCE_BYTES);
    return opening(acceptorNonce)
        .putLong(greeting.meeting())
        .putLong(greeting.member())
        .putByte(wish.ordinal())
        .toBytes();
  }

  static Greeting readGreeting(MessageDecoder frame) throws RefusedException {
    readOpening(frame);
    return new Greeting(frame.getLong(), frame.getLong());
  }

  /** What the acceptor said about itself, once the connector has answered. */
  Greeting greeting() {
    return greeted;
  }

  /** The connector reads the greeting, and states its own wish. */
  public byte[] stateWish(MessageDecoder greeting) throws RefusedException {
    acceptorNonce = readOpening(greeting);
    greeted = new Greeting(greeting.getLong(), greeting.getLong());
    theirWish = greeting.getChoice(EncryptionWish.values());
    wishes = new byte[] {(byte) theirWish.ordinal(), (byte) wish.ordinal()};
    return new MessageEncoder().putInt(MAGIC).putByte(wish.ordinal()).toBytes();
  }

  void readWish(MessageDecoder frame) throws RefusedException {
    readMagic(frame);
    theirWish = frame.getChoice(EncryptionWish.values());
    wishes = new byte[] {(byte) wish.ordinal(), (byte) theirWish.ordinal()};
  }

  boolean knowsBothWishes() {
    return wishes.length > 0;
  }

  /** Whether TLS must begin now that both wishes are known. */
  boolean encrypts() throws RefusedException {
    String conflict = wish.conflictWith(theirWish);
    if (conflict != null) {
      throw new RefusedException(conflict);
    }
    return wish.encryptsWith(theirWish);
  }

  /** Ties the proofs to the TLS connection that they travel in. */
  void bindTo(byte[] acceptorCertificate) {
    certificate = acceptorCertificate;
  }

  public byte[] answer(ConnectRequest mine) {
    connectorNonce = token.nonce(NONCE_BYTES);
    request = mine.encode();
    return opening(connectorNonce).putBytes(request).putBytes(proof(CONNECTOR)).toBytes();
  }

  ConnectRequest verify(MessageDecoder answer) throws RefusedException {
    connectorNonce = readOpening(answer);
    request = answer.getBytes();
    ConnectRequest claimed = ConnectRequest.decode(new MessageDecoder(request));
    if (claimed instanceof ConnectRequest.ToObserve observer && observer.keyedJob() != 0) {
      token = new JobToken(token.observerKey(observer.keyedJob()));
    }
    if (!isProof(answer.getBytes(), CONNECTOR)) {
      throw new RefusedException(DIFFERS + ". If that is a rank of this job, " + REMEDY);
    }
    return claimed;
  }

  byte[] accept(int stripes) {
    return new MessageEncoder().putFlag(true).putBytes(proof(ACCEPTOR)).putInt(stripes).toBytes();
  }

  static byte[] refuse(String reason) {
    return new MessageEncoder().putFlag(false).putText(reason).toBytes();
  }

  /** Returns the {@link StripeAdvice} of the acceptor. */
  int confirm(MessageDecoder reply) throws RefusedException {
    if (!reply.getFlag()) {
      String reason = MessageFormats.printable(reply.getText());
      throw reason.startsWith(DIFFERS) ? ownTokenDiffers() : new RefusedException(reason);
    }
    if (!isProof(reply.getBytes(), ACCEPTOR)) {
      throw ownTokenDiffers();
    }
    return Math.clamp(reply.getInt(), 1, StripeAdvice.MOST);
  }

  /** Only the connector names its token's origin, as the acceptor's reason goes to anyone. */
  private RefusedException ownTokenDiffers() {
    return new RefusedException(
        DIFFERS
            + " there"
            + (certificate.length == 0 ? "" : ", or a proxy on the way ends TLS")
            + ". This rank's token comes from "
            + token.origin()
            + "; "
            + REMEDY);
  }

  private boolean isProof(byte[] given, String role) {
    return MessageDigest.isEqual(proof(role), given);
  }

  private byte[] proof(String role) {
    return token.sign(
        opening(acceptorNonce)
            .putBytes(wishes)
            .putBytes(certificate)
            .putText(role)
            .putBytes(connectorNonce)
            .putBytes(request)
            .toBytes());
  }

  private static MessageEncoder opening(byte[] nonce) {
    return new MessageEncoder().putInt(MAGIC).putInt(VERSION).putBytes(nonce);
  }

  private static void readMagic(MessageDecoder in) throws RefusedException {
    if (in.getInt() != MAGIC) {
      throw new RefusedException("it does not speak Weft's protocol");
    }
  }

  private static byte[] readOpening(MessageDecoder in) throws RefusedException {
    readMagic(in);
    int version = in.getInt();
    if (version != VERSION) {
      throw new RefusedException(
          "protocol versions "
              + version
              + " and "
              + VERSION
              + " met; run the same release of Weft on every rank");
    }
    byte[] nonce = in.getBytes();
    if (nonce.length != NONCE_BYTES) {
      throw new MessageDecoder.MalformedException("its nonce has the wrong length");
    }
    return nonce;
  }
}
