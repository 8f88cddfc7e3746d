package dev.weft.cli.launch;

import dev.weft.cli.console.Warnings;
import dev.weft.internal.config.KnownVariables;
import dev.weft.internal.config.Variables;
import java.nio.charset.Charset;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * The shell script that starts an agent. It travels on stdin, because the login shell that reads
 * ssh's command may have any syntax, and every user of a host can read that command.
 */
final class AgentScript {
  /** What {@code sh -c} runs to read the script. Every login shell can put it in single quotes. */
  static final String READER = "read -r script && eval \"$(printf \"$script\")\"";

  /** The shell's exit status if the host has no weft. */
  static final int NO_WEFT = 127;

  /** The start script's own path. */
  static final String WEFT = System.getProperty("weft.command", "weft");

  /** The launcher sets the first four, and the others describe a single host. */
  private static final Set<String> KEPT_HERE =
      Set.of(
          "WEFT_RANK",
          "WEFT_WORLD_SIZE",
          "WEFT_COORDINATOR",
          "WEFT_TOKEN",
          "WEFT_ADDRESS",
          "WEFT_HOST_ID",
          KnownVariables.JOIN_MARK);

  private static final String BODY =
      """
      read -r WEFT_TOKEN && export WEFT_TOKEN
      cd "$folder" 2>/dev/null || printf 'weft: warning: cannot enter %s; using %s\\n' "$folder" "$PWD" >&2
      [ ! -x "$jdk/bin/java" ] || export JAVA_HOME="$jdk"
      [ -f "$weft" ] && [ -x "$weft" ] || weft=$(command -v weft) || exit 127
      exec "$weft" "$@"
      """;

  private AgentScript() {}

  /**
   * The first two lines of the shell's stdin. The token has a line of its own, since in some shells
   * printf is a process, whose command line would show it.
   */
  static String lines(List<String> arguments, String token) {
    StringBuilder script = new StringBuilder("set --");
    arguments.forEach(argument -> script.append(' ').append(quoted(argument)));
    settings().forEach((name, value) -> script.append("\nexport " + name + "=" + quoted(value)));
    script.append("\nfolder=").append(quoted(System.getProperty("user.dir")));
    script.append("\njdk=").append(quoted(System.getProperty("java.home")));
    script.append("\nweft=").append(quoted(WEFT));
    return forPrintf(script + "\n" + BODY) + "\n" + token;
  }

  private static Map<String, String> settings() {
    Map<String, String> settings = new TreeMap<>(System.getenv());
    settings.keySet().removeIf(name -> !name.matches("WEFT_\\w+") || KEPT_HERE.contains(name));
    // This refuses a value that the JVM could not decode, and so could not pass on as it was.
    settings.keySet().forEach(new Variables(settings)::text);
    Warnings.markAsGiven(settings);
    return settings;
  }

  private static String quoted(String text) {
    return "'" + text.replace("'", "'\\''") + "'";
  }

  /** One line of ASCII, which printf turns back into the bytes that the user gave. */
  private static String forPrintf(String script) {
    StringBuilder line = new StringBuilder();
    for (byte next : script.getBytes(Charset.forName(System.getProperty("sun.jnu.encoding")))) {
      if (next >= ' ' && next <= '~' && next != '\\' && next != '%') {
        line.append((char) next);
      } else {
        line.append(next == '%' ? "%%" : String.format(Locale.ROOT, "\\%03o", next & 0xff));
      }
    }
    return line.toString();
  }
}
