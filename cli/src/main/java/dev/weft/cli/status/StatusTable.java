package dev.weft.cli.status;

import dev.weft.cli.status.RankLine.Rates;
import dev.weft.internal.status.Activity.RunningCall;
import dev.weft.internal.text.MessageFormats;
import dev.weft.internal.text.Printable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.DoubleFunction;
import java.util.function.ToDoubleFunction;

/** Lays a job's status out for people. In a large job, ranks that do the same share a row. */
final class StatusTable {
  private static final int MOST_SINGLE_ROWS = 32;
  private static final int MOST_ROWS_OF_STATE = 8;
  private static final int MOST_RUNS = 3;
  private static final List<String> HEADINGS =
      List.of("RANK", "HOST", "STATE", "FOR", "WAITS FOR", "CALLS/S", "BYTES/S", "WAITING", "CALL");

  private StatusTable() {}

  /** The lines to print, in which no text of the job's can act on the terminal. */
  static List<String> of(JobStatus status, boolean everyRank) {
    List<RankLine> ranks = status.lines();
    List<String> text = new ArrayList<>();
    text.add(
        "Job "
            + status.job()
            + ": "
            + count(ranks.size(), "rank")
            + " on "
            + count(hosts(ranks).size(), "host"));
    text.addAll(StatusSummary.of(status));
    if (!status.hasEnded()) {
      boolean folded = !everyRank && ranks.size() > MOST_SINGLE_ROWS;
      text.add("");
      text.addAll(
          align(
              folded
                  ? fold(ranks)
                  : ranks.stream().map(line -> row(List.of(line), true)).toList()));
      if (folded) {
        text.add("A shared row has the longest time and the median rates. --all lists every rank.");
      }
    }
    return text.stream().map(Printable::of).toList();
  }

  private static List<List<String>> fold(List<RankLine> ranks) {
    Map<RankState, Map<List<?>, List<RankLine>>> byState = new EnumMap<>(RankState.class);
    for (RankLine line : ranks) {
      // Running ranks were asked at different moments, so their calls differ by chance.
      List<?> key =
          line.state() == RankState.RUNNING ? List.of() : List.of(describe(line), line.waitsFor());
      byState
          .computeIfAbsent(line.state(), _ -> new LinkedHashMap<>())
          .computeIfAbsent(key, _ -> new ArrayList<>())
          .add(line);
    }
    List<List<String>> rows = new ArrayList<>();
    byState.forEach(
        (state, byKey) -> {
          List<List<RankLine>> alike = List.copyOf(byKey.values());
          int shown = alike.size() > MOST_ROWS_OF_STATE ? MOST_ROWS_OF_STATE - 1 : alike.size();
          for (List<RankLine> same : alike.subList(0, shown)) {
            rows.add(row(same, state != RankState.RUNNING || same.size() == 1));
          }
          if (shown < alike.size()) {
            rows.add(row(alike.stream().skip(shown).flatMap(List::stream).toList(), false));
          }
        });
    return rows;
  }

  private static List<String> row(List<RankLine> lines, boolean sameCall) {
    RankLine first = lines.getFirst();
    List<String> hosts = hosts(lines);
    long nanos = lines.stream().mapToLong(RankLine::nanos).max().orElseThrow();
    return List.of(
        ranks(lines.stream().map(RankLine::rank).toList()),
        hosts.size() == 1 ? hosts.getFirst() : count(hosts.size(), "host"),
        first.state().label(),
        nanos < 0 ? "-" : time(nanos),
        sameCall ? ranks(first.waitsFor()) : "-",
        median(lines, Rates::calls, StatusTable::scaled),
        median(lines, Rates::bytes, StatusTable::scaled),
        median(lines, Rates::waiting, share -> Math.round(100 * share) + "%"),
        sameCall ? describe(first) : "various");
  }

  private static String describe(RankLine line) {
    RunningCall call = line.call();
    if (line.answer().snapshot() == null) {
      return line.state() == RankState.LEFT ? "-" : "(" + line.answer().reason() + ")";
    } else if (call != null) {
      return call.text() + " in group " + call.group();
    } else if (line.state() == RankState.SHRINKING) {
      return "shrink()";
    }
    return line.location().isEmpty() ? "none" : "none, at " + line.location();
  }

  /** Such as "0-6,8", or "0,8,16,...(128)" for 128 ranks in many runs. */
  private static String ranks(List<Integer> ranks) {
    BitSet set = new BitSet();
    ranks.forEach(set::set);
    List<String> runs = new ArrayList<>();
    for (int from = set.nextSetBit(0); from >= 0; from = set.nextSetBit(set.nextClearBit(from))) {
      if (runs.size() == MOST_RUNS) {
        runs.add("...(" + ranks.size() + ")");
        break;
      }
      int to = set.nextClearBit(from) - 1;
      runs.add(from == to ? Integer.toString(from) : from + "-" + to);
    }
    return runs.isEmpty() ? "-" : String.join(",", runs);
  }

  static String time(long nanos) {
    Duration time = Duration.ofNanos(nanos);
    if (time.toMinutes() == 0) {
      return MessageFormats.time(time);
    }
    return time.toHours() == 0
        ? time.toMinutes() + "m" + time.toSecondsPart() + "s"
        : time.toHours() + "h" + time.toMinutesPart() + "m";
  }

  private static String median(
      List<RankLine> lines, ToDoubleFunction<Rates> rate, DoubleFunction<String> format) {
    double[] values =
        lines.stream()
            .map(RankLine::rates)
            .filter(Objects::nonNull)
            .mapToDouble(rate)
            .sorted()
            .toArray();
    return values.length == 0 ? "-" : format.apply(values[values.length / 2]);
  }

  /** Such as "0", "2.5" or "310M", in powers of 1000. */
  private static String scaled(double value) {
    int power = 0;
    double rest = value;
    for (; rest >= 999.5 && power < 4; power++) {
      rest /= 1000;
    }
    String digits = String.format(Locale.ROOT, rest > 0 && rest < 9.95 ? "%.1f" : "%.0f", rest);
    return power == 0 ? digits : digits + "kMGT".charAt(power - 1);
  }

  private static List<String> align(List<List<String>> rows) {
    List<List<String>> all = new ArrayList<>(List.of(HEADINGS));
    rows.forEach(row -> all.add(row.stream().map(Printable::of).toList()));
    int[] widths = new int[HEADINGS.size()];
    all.forEach(row -> Arrays.setAll(widths, i -> Math.max(widths[i], row.get(i).length())));
    List<String> text = new ArrayList<>();
    for (List<String> row : all) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < widths.length; i++) {
        line.append(row.get(i)).repeat(' ', widths[i] - row.get(i).length() + 2);
      }
      text.add(line.toString().stripTrailing());
    }
    return text;
  }

  private static List<String> hosts(List<RankLine> lines) {
    return lines.stream().map(line -> line.answer().host()).distinct().toList();
  }

  private static String count(int number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }
}
