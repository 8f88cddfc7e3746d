package dev.weft.doctor;

import dev.weft.Config;
import dev.weft.bootstrap.Tokens;
import dev.weft.doctor.Finding.Status;
import java.io.IOException;

/** Where the secret that ranks prove to each other comes from. It never sees the secret. */
final class TokenCheck {
  private static final String NAME = "token";

  private TokenCheck() {}

  static Finding run(Config config) {
    try {
      return Finding.ok(NAME, Tokens.describe(config));
    } catch (IOException e) {
      String problem = String.valueOf(e.getMessage());
      int remedy = problem.lastIndexOf("; ");
      return remedy < 0
          ? Finding.lacking(NAME, Status.FAILED, problem, "give every rank the same WEFT_TOKEN")
          : Finding.lacking(
              NAME, Status.FAILED, problem.substring(0, remedy), problem.substring(remedy + 2));
    }
  }
}
