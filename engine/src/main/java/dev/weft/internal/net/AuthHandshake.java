package dev.weft.internal.net;

import dev.weft.internal.rendezvous.TokenFile;
import dev.weft.internal.rendezvous.TokenSource;
import dev.weft.internal.text.MessageFormats;
import java.nio.charset.StandardCharsets;
import java.security.InvalidKeyException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/**
 * The three frames that open every connection, and the proofs in them.
 *
 * <pre>
 * listener: magic, version, nonce
 * dialler:  magic, version, nonce, hello, proof
 * listener: accepted, proof  |  refused, reason
 * </pre>
 *
 * A proof is HMAC-SHA-256 under the token, over the prover's role, both nonces and the hello. The
 * dialler proves first, so a stranger who connects gets nothing from which to guess the token.
 */
public final class AuthHandshake {
  public static final int MAGIC = 0x57454654;
  public static final int VERSION = 2;
  private static final int NONCE_BYTES = 16;
  private static final byte[] NOTHING = {};

  /** How a refusal for a wrong proof begins. */
  public static final String DIFFERS = "WEFT_TOKEN differs";

  private static final String REMEDY =
      "give every rank the same WEFT_TOKEN, or set it on none and copy ~/"
          + TokenFile.NAME
          + " from rank 0's host to the others";

  /** A rank's token, which signs but is never shown. */
  public static final class Secret {
    private static final String ALGORITHM = "HmacSHA256";

    private final SecureRandom random = new SecureRandom();
    private volatile byte[] key = NOTHING;
    private volatile String origin = "";

    /** One that signs nothing until it is {@link #set}. */
    public Secret() {}

    public Secret(String token) {
      set(token, "the setting " + TokenSource.VARIABLE);
    }

    public void set(String token, String source) {
      origin = source;
      key = token.getBytes(StandardCharsets.UTF_8);
    }

    /**
     * The first {@code Mac} of a JVM is slow to load, so a thread with time to spare calls this.
     */
    public static Mac newMac() {
      try {
        return Mac.getInstance(ALGORITHM);
      } catch (NoSuchAlgorithmException e) {
        throw new IllegalStateException("every JDK has " + ALGORITHM, e);
      }
    }

    byte[] nonce() {
      byte[] nonce = new byte[NONCE_BYTES];
      random.nextBytes(nonce);
      return nonce;
    }

    public byte[] sign(byte[] message) {
      Mac mac = newMac();
      try {
        mac.init(new SecretKeySpec(key, ALGORITHM));
      } catch (InvalidKeyException e) {
        throw new IllegalStateException("this JVM's security policy refuses the token as a key", e);
      }
      return mac.doFinal(message);
    }
  }

  /** The other side is not a member, or says that this one is not. */
  static final class RefusedException extends Exception {
    private static final long serialVersionUID = 1L;

    RefusedException(String reason) {
      super(reason);
    }
  }

  private final Secret secret;
  private byte[] listenerNonce = NOTHING;
  private byte[] diallerNonce = NOTHING;
  private byte[] hello = NOTHING;

  public AuthHandshake(Secret secret) {
    this.secret = secret;
  }

  byte[] greet() {
    listenerNonce = secret.nonce();
    return opening(listenerNonce).toBytes();
  }

  public byte[] answer(MessageDecoder greeting, ConnectRequest mine) throws RefusedException {
    listenerNonce = readOpening(greeting);
    diallerNonce = secret.nonce();
    hello = mine.encode();
    return opening(diallerNonce).putBytes(hello).putBytes(proof("dialler")).toBytes();
  }

  ConnectRequest verify(MessageDecoder answer) throws RefusedException {
    diallerNonce = readOpening(answer);
    hello = answer.getBytes();
    if (!isProof(answer.getBytes(), "dialler")) {
      throw new RefusedException(DIFFERS + ". If that is a rank of this job, " + REMEDY);
    }
    return ConnectRequest.decode(new MessageDecoder(hello));
  }

  byte[] accept() {
    return new MessageEncoder().putFlag(true).putBytes(proof("listener")).toBytes();
  }

  static byte[] refuse(String reason) {
    return new MessageEncoder().putFlag(false).putText(reason).toBytes();
  }

  void confirm(MessageDecoder verdict) throws RefusedException {
    if (!verdict.getFlag()) {
      String reason = MessageFormats.printable(verdict.getText());
      throw reason.startsWith(DIFFERS) ? ownTokenDiffers() : new RefusedException(reason);
    }
    if (!isProof(verdict.getBytes(), "listener")) {
      throw ownTokenDiffers();
    }
  }

  /** Only the dialler names its token's origin: the listener's reason is sent to strangers. */
  private RefusedException ownTokenDiffers() {
    return new RefusedException(
        DIFFERS + " there. This rank's token comes from " + secret.origin + "; " + REMEDY);
  }

  private boolean isProof(byte[] given, String role) {
    return MessageDigest.isEqual(proof(role), given);
  }

  private byte[] proof(String role) {
    return secret.sign(
        opening(listenerNonce).putText(role).putBytes(diallerNonce).putBytes(hello).toBytes());
  }

  private static MessageEncoder opening(byte[] nonce) {
    return new MessageEncoder().putInt(MAGIC).putInt(VERSION).putBytes(nonce);
  }

  private static byte[] readOpening(MessageDecoder in) throws RefusedException {
    if (in.getInt() != MAGIC) {
      throw new RefusedException("it does not speak Weft's protocol");
    }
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
