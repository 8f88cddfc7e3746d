package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.Caller;
import dev.weft.internal.recorder.dump.RecordedArguments;
import dev.weft.internal.recorder.dump.RecordedCall;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

/** The phrases that reports are made of. */
final class TracePhrases {
  private static final int MOST_ITEMS = 16;

  private TracePhrases() {}

  static List<Integer> ranksOf(Collection<RankCall> parts) {
    return parts.stream().map(RankCall::rank).sorted().distinct().toList();
  }

  /** Reports list many ranks, so even two in a row are a range. */
  static String ranks(List<Integer> ranks) {
    return MessageFormats.ranks(ranks, 2);
  }

  static String who(Collection<RankCall> parts) {
    return ranks(ranksOf(parts));
  }

  /** As in "all_reduce #9 of group 2 (dp)". */
  static String call(RecordedCall call) {
    return CallName.of(call, call.sequence()).toString();
  }

  static String group(Caller caller) {
    return group(caller.group(), caller.groupDescription());
  }

  static String group(String name, String description) {
    boolean isTelling = !List.of("", "undefined", "default_pg").contains(description);
    return "group " + name + (isTelling ? " (" + description + ")" : "");
  }

  /** As in "all_reduce SUM Float [8, 16] -> [8, 16]". */
  static String arguments(RecordedArguments call) {
    List<String> words = new ArrayList<>(List.of(call.title()));
    if (!call.label().isEmpty()) {
      words.add('"' + call.label() + '"');
    }
    if (!call.reduceOp().isEmpty()) {
      words.add(call.reduceOp());
    }
    if (call.root() >= 0) {
      words.add("root " + call.root());
    }
    if (!call.types().isEmpty()) {
      words.add(some(call.types(), "/"));
      words.add(shapes(call.inputSizes()) + " -> " + shapes(call.outputSizes()));
    }
    return String.join(" ", words);
  }

  static String time(long nanos) {
    return nanos >= 1_000_000_000
        ? String.format(Locale.ROOT, "%.1f s", nanos / 1e9)
        : String.format(Locale.ROOT, "%.1f ms", nanos / 1e6);
  }

  static String sentence(String text) {
    return Character.toUpperCase(text.charAt(0)) + text.substring(1) + ".";
  }

  static String some(List<?> items, String separator) {
    List<String> shown = items.stream().limit(MOST_ITEMS).map(String::valueOf).toList();
    return String.join(separator, shown) + (items.size() > MOST_ITEMS ? separator + "..." : "");
  }

  private static String shapes(List<List<Long>> shapes) {
    return shapes.isEmpty() ? "none" : some(shapes, " ");
  }
}
