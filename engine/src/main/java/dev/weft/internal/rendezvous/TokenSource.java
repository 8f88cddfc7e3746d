package dev.weft.internal.rendezvous;

import dev.weft.Config;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.AuthHandshake;
import java.io.IOException;
import java.lang.reflect.Field;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Where a rank's token comes from: its settings, else the side channel, else the token file. */
public final class TokenSource {
  public static final String VARIABLE = "WEFT_TOKEN";
  private static final int RANDOM_BYTES = 24;

  private TokenSource() {}

  /**
   * Says where a job with these settings would get its token, and leaves no file behind.
   *
   * @throws IOException with the cause and the remedy, if the job would have none
   */
  public static String describe(Config config) throws IOException {
    if (given(config) != null) {
      return "from " + VARIABLE;
    }
    if (config.sideChannel().isPresent()) {
      return "made for each job, and carried by the side channel";
    }
    TokenFile file = new TokenFile(new Variables(config.variables()));
    file.check();
    return "from " + file.path() + (file.exists() ? "" : ", which the first job will make");
  }

  /** For ranks that meet at a coordinator. */
  public static AuthHandshake.Secret secret(Config config) throws IOException {
    String token = given(config);
    if (token != null) {
      return new AuthHandshake.Secret(token);
    }
    TokenFile file = new TokenFile(new Variables(config.variables()));
    AuthHandshake.Secret secret = new AuthHandshake.Secret();
    secret.set(file.readOrCreate(), "the file " + file.path());
    return secret;
  }

  /** The token in the settings, or null if it is unset or blank. */
  public static @Nullable String given(Config config) throws IOException {
    String token;
    try {
      // An accessor that this package could call would be one that any program could call.
      Field field = Config.class.getDeclaredField("token");
      field.setAccessible(true);
      token = trim((String) field.get(config));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("a repackaged jar must keep the fields of Config", e);
    }
    if (!isText(token)) {
      throw new IOException(
          VARIABLE + " holds bytes that are not text in this locale; use ASCII letters and digits");
    }
    return token.isEmpty() ? null : token;
  }

  static String random() {
    byte[] bytes = new byte[RANDOM_BYTES];
    new SecureRandom().nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  /** Drops what editors add: a byte order mark, and white space at either end. */
  static String trim(String text) {
    return (text.startsWith("\uFEFF") ? text.substring(1) : text).strip();
  }

  /** Bytes that cannot be decoded all become one character, which would make tokens equal. */
  static boolean isText(String token) {
    return token.indexOf('\uFFFD') < 0;
  }
}
