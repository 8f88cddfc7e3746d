package dev.weft.internal.rendezvous;

import dev.weft.Config;
import dev.weft.internal.config.Variables;
import dev.weft.internal.net.JobToken;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.security.SecureRandom;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;

/** Finds a rank's token: in its settings, else through the side channel, else in the token file. */
public final class TokenSource {

  private static final int RANDOM_BYTES = 24;

  private TokenSource() {}

  /**
   * Says where a job with these settings would get its token, and leaves no file behind.
   *
   * @throws IOException with the cause and the remedy, if the job would have none
   */
  public static String describe(Config config) throws IOException {
    if (given(config) != null) {
      return "from " + JobToken.VARIABLE;
    }
    if (config.sideChannel().isPresent()) {
      return "made for each job, and carried by the side channel";
    }
    TokenFile file = new TokenFile(new Variables(config.variables()));
    file.check();
    return "from " + file.path() + (file.exists() ? "" : ", which the first job will make");
  }

  /** The token of a rank that joins at a coordinator. It makes the token file if it needs one. */
  public static JobToken load(Config config) throws IOException {
    String token = given(config);
    if (token != null) {
      return new JobToken(token);
    }
    TokenFile file = new TokenFile(new Variables(config.variables()));
    JobToken found = new JobToken();
    found.set(file.readOrCreate(), "the file " + file.path());
    return found;
  }

  /** The token that {@link #load} would give, or null if it would have to make the token file. */
  public static @Nullable JobToken existing(Config config) throws IOException {
    return isGiven(config) || new TokenFile(new Variables(config.variables())).exists()
        ? load(config)
        : null;
  }

  /** Whether the settings hold a token. */
  public static boolean isGiven(Config config) throws IOException {
    return given(config) != null;
  }

  /** The token in the settings, or null if it is unset or blank. */
  static @Nullable String given(Config config) throws IOException {
    String token;
    try {
      // An accessor that this package could call would be one that any program could call.
      VarHandle field =
          MethodHandles.privateLookupIn(Config.class, MethodHandles.lookup())
              .findVarHandle(Config.class, "token", String.class);
      token = trim((String) field.get(config));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("a repackaged jar must keep the fields of Config", e);
    }
    if (!isText(token)) {
      throw new IOException(
          JobToken.VARIABLE
              + " holds bytes that are not text in this locale; use ASCII letters and digits");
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
