package dev.weft.cli.page;

import dev.weft.cli.analysis.Evidence;
import dev.weft.internal.text.MessageFormats;
import java.util.Collection;
import java.util.Locale;

/** The short phrases of the page. */
final class Labels {
  private Labels() {}

  static String ranks(Collection<Integer> ranks) {
    return MessageFormats.ranks(ranks, 3);
  }

  /** The ranks by number if that takes at most so many characters, or else their count. */
  static String ranks(Collection<Integer> ranks, int most) {
    String listed = ranks(ranks);
    if (listed.length() <= most) {
      return listed;
    }
    String count = count(ranks.size(), "rank") + ": ";
    String numbers = listed.substring(listed.indexOf(' ') + 1);
    int end = numbers.lastIndexOf(", ", most - count.length() - 3);
    return end < 0 ? count(ranks.size(), "rank") : count + numbers.substring(0, end) + ", \u2026";
  }

  static String count(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  static String capital(String text) {
    return Character.toUpperCase(text.charAt(0)) + text.substring(1);
  }

  static String shorten(String text, int most) {
    return text.codePointCount(0, text.length()) <= most
        ? text
        : text.substring(0, text.offsetByCodePoints(0, most - 1)) + "\u2026";
  }

  /** A group's description, with PyTorch's defaults in plain words. */
  static String description(String description) {
    return switch (description) {
      case "undefined" -> "";
      case "default_pg" -> "world";
      default -> description;
    };
  }

  static String of(Evidence evidence) {
    return switch (evidence) {
      case ARGUMENTS_DIFFER -> "made a different call";
      case NEVER_CALLED -> "never made the call";
      case LEFT_EARLY -> "left the job early";
      case NEVER_STARTED -> "never started a queued call";
      case NEVER_FINISHED -> "never finished the call";
      case NO_DUMP -> "left no dump";
      case CYCLE -> "caught in a cycle of waits";
      case REPORTED -> "named by the job when it failed";
      case NONE -> "no rank stands out";
    };
  }
}
