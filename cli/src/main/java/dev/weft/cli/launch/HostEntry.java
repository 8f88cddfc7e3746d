package dev.weft.cli.launch;

import java.net.InetAddress;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One host of {@code --hosts} or of a host file.
 *
 * @param user whom ssh logs in as, or empty to leave that to ssh
 * @param name a host name, an alias of ssh's, or an address
 * @param port ssh's port, or 0 to leave that to ssh
 * @param slots the ranks that the host gets before any host gets more than its slots
 * @param mostRanks the most ranks that it may get
 */
record HostEntry(String user, String name, int port, int slots, int mostRanks) {
  /** The most ranks that one launcher starts. */
  static final int MOST_RANKS = 1024;

  /** It cannot start with a dash, so ssh never takes it for an option. */
  static final String WORD = "\\w[\\w.-]*";

  private static final Pattern FORM =
      Pattern.compile(
          "(?:(?<user>\\w[\\w.@-]*)@)?"
              + ("(?:(?:(?<name>" + WORD + ")|\\[(?<bracketed>[\\p{XDigit}:.]+)])")
              + "(?::(?<slots>[^:]*))?|(?<bare>[\\p{XDigit}:.]+))");

  /** Reads {@code [USER@]HOST[:SLOTS]}. The caller says where a refused text came from. */
  static HostEntry parse(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      throw notAHost(text);
    }
    String name = parts.group("name");
    if (name == null) {
      name = parts.group(parts.group("bare") == null ? "bracketed" : "bare");
      try {
        var unused = InetAddress.ofLiteral(name);
      } catch (IllegalArgumentException e) {
        throw notAHost(text);
      }
    }
    String user = parts.group("user") == null ? "" : parts.group("user");
    if (parts.group("slots") == null) {
      return new HostEntry(user, name, 0, 1, MOST_RANKS);
    }
    int slots = number("the number of slots", parts.group("slots"), 0, MOST_RANKS);
    return new HostEntry(user, name, 0, slots, slots);
  }

  static int number(String what, String text, int least, int most) {
    int value = text.matches("\\d{1,9}") ? Integer.parseInt(text) : -1;
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          what + " is \"" + text + "\", not a whole number from " + least + " to " + most);
    }
    return value;
  }

  private static IllegalArgumentException notAHost(String text) {
    return new IllegalArgumentException(
        text.isEmpty() ? "a host is missing" : "\"" + text + "\" is not a host");
  }

  /** The host as ssh takes it. */
  String destination() {
    return user.isEmpty() ? name : user + "@" + name;
  }

  /** What is equal for two mentions of one host. */
  String identity() {
    return user + "@" + name.toLowerCase(Locale.ROOT) + " " + port;
  }

  /** This host with the slots of another mention of it added. */
  HostEntry plus(HostEntry again) {
    return new HostEntry(
        user,
        name,
        port,
        Math.min(slots + again.slots, MOST_RANKS),
        Math.min(mostRanks + again.mostRanks, MOST_RANKS));
  }
}
