package dev.weft.cli.launch;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Reads a host file in Open MPI's form. */
final class HostFile {
  private static final int MOST_BYTES = 16 << 20;
  private static final String FORM =
      "write each line as [USER@]HOST [slots=N] [max_slots=N] [port=N], as in: node1 slots=4";

  private static final Pattern COMMENT = Pattern.compile("(#|//).*");

  /** Text from a web page has no-break spaces, and joined files have inner byte order marks. */
  private static final Pattern SPACE = Pattern.compile("[\\h\\uFEFF]+");

  private HostFile() {}

  /** The hosts in the order of their lines. */
  static List<HostEntry> read(Path file) throws IOException {
    List<String> lines = text(file).lines().toList();
    List<HostEntry> hosts = new ArrayList<>();
    for (int i = 0; i < lines.size(); i++) {
      String line = COMMENT.matcher(lines.get(i)).replaceFirst("");
      line = SPACE.matcher(line).replaceAll(" ").strip();
      try {
        if (!line.isEmpty()) {
          hosts.add(entry(line));
        }
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            file + ", line " + (i + 1) + ": " + e.getMessage() + "; " + FORM, e);
      }
    }
    if (hosts.isEmpty()) {
      throw new IllegalArgumentException(file + " names no host; " + FORM);
    }
    return hosts;
  }

  private static String text(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IllegalArgumentException(file + " is a folder; name a host file");
    }
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MOST_BYTES + 1);
      if (bytes.length > MOST_BYTES) {
        throw new IllegalArgumentException(
            file + " is larger than " + (MOST_BYTES >> 20) + " MiB; name a host file");
      }
      String text = new String(bytes, UTF_8);
      if (text.indexOf('\0') >= 0) {
        throw new IllegalArgumentException(file + " is not UTF-8 text; save it as UTF-8");
      }
      return text;
    }
  }

  private static HostEntry entry(String line) {
    List<String> words = List.of(line.replaceAll(" ?= ?", "=").split(" ", -1));
    HostEntry host = HostEntry.parse(words.getFirst());
    Map<String, String> settings = settings(words.subList(1, words.size()));
    int slots = host.slots();
    int most = host.mostRanks();
    boolean counted = most == slots;
    if (settings.containsKey("slots")) {
      if (counted) {
        throw new IllegalArgumentException("slots is given twice");
      }
      slots = HostEntry.number("slots", settings.get("slots"), 0, HostEntry.MOST_RANKS);
      most = slots;
      counted = true;
    }
    if (settings.containsKey("max_slots")) {
      int least = counted ? slots : 0;
      most = HostEntry.number("max_slots", settings.get("max_slots"), least, HostEntry.MOST_RANKS);
      slots = counted ? slots : most;
    }
    String user = settings.getOrDefault("username", host.user());
    if (settings.containsKey("username") && !user.matches(HostEntry.WORD)) {
      throw new IllegalArgumentException("\"" + user + "\" is not a user's name");
    }
    String port = settings.get("port");
    return new HostEntry(
        user,
        host.name(),
        port == null ? 0 : HostEntry.number("port", port, 1, 65_535),
        slots,
        most);
  }

  /** The values by the usual one of Open MPI's names for each. */
  private static Map<String, String> settings(List<String> words) {
    Map<String, String> settings = new HashMap<>();
    for (String word : words) {
      int equals = word.indexOf('=');
      String key =
          switch (word.substring(0, equals + 1).toLowerCase(Locale.ROOT).replace('-', '_')) {
            case "slots=", "count=", "cpu=" -> "slots";
            case "max_slots=", "slots_max=" -> "max_slots";
            case "username=", "user_name=" -> "username";
            case "port=" -> "port";
            default -> throw new IllegalArgumentException("\"" + word + "\" is not a setting");
          };
      if (settings.put(key, word.substring(equals + 1)) != null) {
        throw new IllegalArgumentException(key + " is given twice");
      }
    }
    return settings;
  }
}
