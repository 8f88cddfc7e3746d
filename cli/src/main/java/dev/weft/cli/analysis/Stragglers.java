package dev.weft.cli.analysis;

import dev.weft.internal.recorder.dump.CallState;
import dev.weft.internal.recorder.dump.DumpOrigin;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds the ranks that habitually arrive after the rest of a group. */
final class Stragglers {
  private static final long LEAST_DELAY_NANOS = 1_000_000;
  private static final int LEAST_CALLS = 5;
  private static final double LEAST_SHARE = 2.0 / 3;

  /** A rank that was late for {@code lateCalls} of the {@code calls} compared in a group. */
  record Straggler(int rank, String group, int lateCalls, int calls, long costNanos) {}

  private static final class Delays {
    int count;
    long total;
    long worst;

    void add(long delay) {
      count++;
      total += delay;
      worst = Math.max(worst, delay);
    }

    /** One long pause, such as start-up, makes no habit. */
    long habitual() {
      return total - worst;
    }
  }

  private Stragglers() {}

  /** The costliest first. */
  static List<Straggler> find(List<GroupView> groups) {
    List<Straggler> found = new ArrayList<>();
    groups.forEach(group -> collect(group, found));
    found.sort(Comparator.comparingLong(Straggler::costNanos).reversed());
    return found;
  }

  private static void collect(GroupView group, List<Straggler> found) {
    boolean clocksDiffer =
        group.dumps.values().stream().map(dump -> host(dump.origin())).distinct().count() > 1;
    Map<Integer, Delays> byRank = new TreeMap<>();
    Delays overall = new Delays();
    int calls = 0;
    for (List<RankCall> parts : group.rounds.values()) {
      if (parts.size() > 1
          && parts.size() == group.dumps.size()
          && parts.stream().allMatch(part -> isComparable(part, clocksDiffer))) {
        calls++;
        tally(parts, clocksDiffer, overall, byRank);
      }
    }
    for (Map.Entry<Integer, Delays> entry : byRank.entrySet()) {
      Delays own = entry.getValue();
      if (own.count >= LEAST_CALLS && own.habitual() >= LEAST_SHARE * overall.habitual()) {
        found.add(new Straggler(entry.getKey(), group.name, own.count, calls, own.total));
      }
    }
  }

  private static String host(@Nullable DumpOrigin origin) {
    return origin == null ? "" : origin.host();
  }

  /** A call with a root does not end on all ranks at once. */
  private static boolean isComparable(RankCall part, boolean clocksDiffer) {
    return clocksDiffer
        ? part.state() == CallState.COMPLETED && part.call().signature().root() < 0
        : !part.state().isUnfinished() && part.call().createdAt() != 0;
  }

  /** Across hosts, the common end of a call stands in for a common clock. */
  private static void tally(
      List<RankCall> parts, boolean clocksDiffer, Delays overall, Map<Integer, Delays> byRank) {
    long[] arrivals =
        parts.stream()
            .mapToLong(part -> part.call().createdAt() - (clocksDiffer ? part.call().endedAt() : 0))
            .toArray();
    long[] sorted = arrivals.clone();
    Arrays.sort(sorted);
    long median = sorted[(sorted.length - 1) / 2];
    long delay = sorted[sorted.length - 1] - median;
    if (delay < LEAST_DELAY_NANOS) {
      return;
    }
    overall.add(delay);
    for (int i = 0; i < arrivals.length; i++) {
      if (arrivals[i] - median >= Math.max(LEAST_DELAY_NANOS, delay / 2)) {
        byRank.computeIfAbsent(parts.get(i).rank(), _ -> new Delays()).add(arrivals[i] - median);
      }
    }
  }
}
