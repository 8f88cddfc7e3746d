package dev.weft.internal.net;

import java.nio.charset.StandardCharsets;
import java.security.InvalidKeyException;
import java.security.NoSuchAlgorithmException;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The secret that all members of a job share. It signs messages, and no method returns it. */
public final class JobToken {
  public static final String VARIABLE = "WEFT_TOKEN";

  /** The file in the user's home that holds the token of jobs that are given none. */
  public static final String FILE_NAME = ".weft-token";

  private static final String ALGORITHM = "HmacSHA256";

  private final SecureRandom random = new SecureRandom();
  private volatile byte[] key = {};
  private volatile String origin = "";

  /** A token that cannot sign until it is {@link #set}. */
  public JobToken() {}

  /** A token that was given in the settings. */
  public JobToken(String value) {
    set(value, "the setting " + VARIABLE);
  }

  /** Sets the value. The source says where it came from, for error messages. */
  public void set(String value, String source) {
    origin = source;
    key = value.getBytes(StandardCharsets.UTF_8);
  }

  /** The first {@code Mac} of a JVM is slow to load, so a thread with time to spare calls this. */
  public static Mac newMac() {
    try {
      return Mac.getInstance(ALGORITHM);
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JDK has " + ALGORITHM, e);
    }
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

  /** A secret with which one can observe one job, but neither join it nor work out the token. */
  public String observerKey(long jobId) {
    return HexFormat.of()
        .formatHex(sign(new MessageEncoder().putText("observer").putLong(jobId).toBytes()));
  }

  /** Where it came from, for error messages. */
  public String origin() {
    return origin;
  }

  byte[] nonce(int length) {
    byte[] nonce = new byte[length];
    random.nextBytes(nonce);
    return nonce;
  }
}
