package dev.weft.bootstrap;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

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
final class Handshake {
  static final int MAGIC = 0x57454654;
  static final int VERSION = 1;
  private static final int NONCE_BYTES = 16;
  private static final int HASH_BLOCK = 64;
  private static final byte[] NOTHING = {};

  /** A rank's token. Without one no cryptography is loaded, which saves start-up time. */
  static final class Secret {
    private final byte @Nullable [] key;
    private final @Nullable SecureRandom random;

    Secret(@Nullable String token) {
      key = token == null ? null : blockOf(token.getBytes(StandardCharsets.UTF_8));
      random = token == null ? null : new SecureRandom();
    }

    byte[] nonce() {
      byte[] nonce = new byte[NONCE_BYTES];
      if (random != null) {
        random.nextBytes(nonce);
      }
      return nonce;
    }

    /** RFC 2104 on a plain digest: a {@code Mac} would load every security provider before it. */
    byte[] sign(byte[] message) {
      return key == null ? NOTHING : hash(key, 0x5c, hash(key, 0x36, message));
    }

    private static byte[] blockOf(byte[] token) {
      return Arrays.copyOf(token.length > HASH_BLOCK ? sha256().digest(token) : token, HASH_BLOCK);
    }

    private static byte[] hash(byte[] key, int pad, byte[] message) {
      MessageDigest digest = sha256();
      for (byte part : key) {
        digest.update((byte) (part ^ pad));
      }
      return digest.digest(message);
    }

    private static MessageDigest sha256() {
      try {
        return MessageDigest.getInstance("SHA-256");
      } catch (NoSuchAlgorithmException e) {
        throw new IllegalStateException("every JDK has SHA-256", e);
      }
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

  Handshake(Secret secret) {
    this.secret = secret;
  }

  byte[] greet() {
    listenerNonce = secret.nonce();
    return opening(listenerNonce).toBytes();
  }

  byte[] answer(Decoder greeting, Hello mine) throws RefusedException {
    listenerNonce = readOpening(greeting);
    diallerNonce = secret.nonce();
    hello = mine.encode();
    return opening(diallerNonce).putBytes(hello).putBytes(proof("dialler")).toBytes();
  }

  Hello verify(Decoder answer) throws RefusedException {
    diallerNonce = readOpening(answer);
    hello = answer.getBytes();
    check(answer.getBytes(), "dialler");
    return Hello.decode(new Decoder(hello));
  }

  byte[] accept() {
    return new Encoder().putFlag(true).putBytes(proof("listener")).toBytes();
  }

  static byte[] refuse(String reason) {
    return new Encoder().putFlag(false).putText(reason).toBytes();
  }

  void confirm(Decoder verdict) throws RefusedException {
    if (!verdict.getFlag()) {
      throw new RefusedException(Words.printable(verdict.getText()));
    }
    check(verdict.getBytes(), "listener");
  }

  private void check(byte[] given, String role) throws RefusedException {
    byte[] expected = proof(role);
    if (given.length != expected.length) {
      throw new RefusedException(
          "WEFT_TOKEN is set on only one side; give every rank the same token");
    }
    if (given.length > 0 && !MessageDigest.isEqual(given, expected)) {
      throw new RefusedException(
          "WEFT_TOKEN differs, so this is another job or attempt; give every rank the same token");
    }
  }

  private byte[] proof(String role) {
    return secret.sign(
        opening(listenerNonce).putText(role).putBytes(diallerNonce).putBytes(hello).toBytes());
  }

  private static Encoder opening(byte[] nonce) {
    return new Encoder().putInt(MAGIC).putInt(VERSION).putBytes(nonce);
  }

  private static byte[] readOpening(Decoder in) throws RefusedException {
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
      throw new Decoder.MalformedException("its nonce has the wrong length");
    }
    return nonce;
  }
}
