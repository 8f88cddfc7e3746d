package dev.weft.cli.doctor;

import dev.weft.Config;
import dev.weft.cli.doctor.CheckResult.Status;
import dev.weft.internal.probe.HostFacts;
import java.io.IOException;

/** Where the secret that ranks prove to each other comes from. It never sees the secret. */
final class TokenCheck {
  private static final String NAME = "token";

  private TokenCheck() {}

  static CheckResult run(Config config) {
    try {
      return CheckResult.ok(NAME, HostFacts.describeToken(config));
    } catch (IOException e) {
      String problem = String.valueOf(e.getMessage());
      int remedy = problem.lastIndexOf("; ");
      return remedy < 0
          ? CheckResult.lacking(NAME, Status.FAILED, problem, "give every rank the same WEFT_TOKEN")
          : CheckResult.lacking(
              NAME, Status.FAILED, problem.substring(0, remedy), problem.substring(remedy + 2));
    }
  }
}
