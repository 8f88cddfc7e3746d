package dev.weft.internal.text;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** The phrases that error messages share. */
public final class MessageFormats {
  private static final int LISTED = 32;
  private static final int SHORTEST_RANGE = 8;
  private static final int MOST_NAMED = 4;
  private static final int MOST_CLAUSES = 8;

  private MessageFormats() {}

  /** Such as "rank 2" or "ranks 1, 3, 8-15". */
  public static String ranks(Collection<Integer> ranks) {
    return ranks(ranks, SHORTEST_RANGE);
  }

  /** The same, with a range for every run of at least so many consecutive ranks. */
  public static String ranks(Collection<Integer> ranks, int shortestRange) {
    List<Integer> sorted = new ArrayList<>(new TreeSet<>(ranks));
    List<String> parts = new ArrayList<>();
    int next = 0;
    while (next < sorted.size() && parts.size() < LISTED) {
      int end = next;
      while (end + 1 < sorted.size() && sorted.get(end + 1) == sorted.get(end) + 1) {
        end++;
      }
      boolean range = end - next + 1 >= shortestRange;
      parts.add(range ? sorted.get(next) + "-" + sorted.get(end) : sorted.get(next).toString());
      next = range ? end + 1 : next + 1;
    }
    String rest = next < sorted.size() ? " and " + (sorted.size() - next) + " more" : "";
    return (sorted.size() == 1 ? "rank " : "ranks ") + String.join(", ", parts) + rest;
  }

  /** A few ranks by their full names, or many by number alone. */
  public static String names(Collection<Integer> ranks, IntFunction<String> name) {
    return ranks.size() > MOST_NAMED
        ? ranks(ranks)
        : ranks.stream().sorted().map(name::apply).collect(Collectors.joining(" and "));
  }

  /** Joins the first few clauses, so that a message stays readable in a job of any size. */
  public static String clauses(List<String> clauses) {
    int shown = Math.min(clauses.size(), MOST_CLAUSES);
    return String.join("; ", clauses.subList(0, shown))
        + (shown < clauses.size() ? "; and " + (clauses.size() - shown) + " more" : "");
  }

  public static String time(long nanos) {
    return time(Duration.ofNanos(nanos));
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

  /** What sets the limit of a call that has this timeout of its own, or none if it is 0. */
  public static String timeoutSetting(long ownNanos) {
    return ownNanos == 0 ? "WEFT_TIMEOUT" : "the time given to withTimeout";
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
