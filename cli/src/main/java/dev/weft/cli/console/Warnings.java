package dev.weft.cli.console;

import dev.weft.internal.config.KnownVariables;
import dev.weft.internal.config.Settings;
import java.io.PrintWriter;
import java.util.List;
import java.util.Map;

/**
 * Warns of misspelt {@code WEFT_} variables in a command that joins no job itself. In a rank, the
 * engine gives these warnings.
 */
public final class Warnings {
  private Warnings() {}

  /** Warns of each misspelt variable in this process's environment. */
  public static void ofVariables(PrintWriter err) {
    for (String warning : new Settings(System.getenv()).warnings()) {
      Errors.say(err, "weft: warning", warning);
    }
  }

  /** Keeps a child with this environment from repeating the warnings. */
  public static void markAsGiven(Map<String, String> environment) {
    List<String> unknown = KnownVariables.unknown(System.getenv().keySet());
    if (!unknown.isEmpty()) {
      environment.put(KnownVariables.WARNED, String.join(",", unknown));
    }
  }
}
