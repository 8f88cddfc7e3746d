package dev.weft.internal.failure;

import dev.weft.internal.text.MessageFormats;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Collectors;

/** Keeps verdicts readable in jobs of any size. */
final class Phrases {
  private static final int MOST_NAMED = 4;
  private static final int MOST_CLAUSES = 8;

  private Phrases() {}

  /** A few ranks with their hosts, or many by number alone. */
  static String names(Collection<Integer> ranks, IntFunction<String> name) {
    return ranks.size() > MOST_NAMED
        ? MessageFormats.ranks(ranks)
        : ranks.stream().sorted().map(name::apply).collect(Collectors.joining(" and "));
  }

  static String clauses(List<String> clauses) {
    int shown = Math.min(clauses.size(), MOST_CLAUSES);
    return String.join("; ", clauses.subList(0, shown))
        + (shown < clauses.size() ? "; and " + (clauses.size() - shown) + " more" : "");
  }

  static String time(long nanos) {
    return MessageFormats.time(Duration.ofNanos(nanos));
  }
}
