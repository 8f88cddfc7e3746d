package dev.weft.internal.text;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;

/** The phrases that error messages share. */
public final class MessageFormats {
  private static final int LISTED = 32;

  private MessageFormats() {}

  /** Such as "rank 2" or "ranks 1, 3, 8-15". */
  public static String ranks(Collection<Integer> ranks) {
    List<Integer> sorted = new ArrayList<>(new TreeSet<>(ranks));
    List<String> parts = new ArrayList<>();
    int next = 0;
    while (next < sorted.size() && parts.size() < LISTED) {
      int end = next;
      while (end + 1 < sorted.size() && sorted.get(end + 1) == sorted.get(end) + 1) {
        end++;
      }
      boolean range = end - next >= 7;
      parts.add(range ? sorted.get(next) + "-" + sorted.get(end) : sorted.get(next).toString());
      next = range ? end + 1 : next + 1;
    }
    String rest = next < sorted.size() ? " and " + (sorted.size() - next) + " more" : "";
    return (sorted.size() == 1 ? "rank " : "ranks ") + String.join(", ", parts) + rest;
  }

  /** Such as "500ms", "2.5s" or "10m", as the settings spell it. */
  public static String time(Duration time) {
    long millis = time.toMillis();
    if (millis < 1000) {
      return millis + "ms";
    }
    if (millis % 60_000 == 0) {
      return (millis / 60_000) + "m";
    }
    long tenths = (millis % 1000) / 100;
    return (millis / 1000) + (tenths == 0 ? "" : "." + tenths) + "s";
  }

  /** Text from a stranger, made safe for one line of a log. */
  public static String printable(String text) {
    StringBuilder safe = new StringBuilder();
    for (int i = 0; i < text.length(); i++) {
      safe.append(Character.isISOControl(text.charAt(i)) ? '?' : text.charAt(i));
    }
    return safe.toString();
  }

  public static String reason(Throwable cause) {
    String message = cause.getMessage();
    return message == null ? cause.getClass().getSimpleName() : message;
  }
}
