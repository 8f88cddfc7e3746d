package dev.weft.internal.failure;

import dev.weft.internal.failure.Trial.Breach;
import dev.weft.internal.failure.Trial.Outcome;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** The counts and times of a {@link Chaos} run, by kind of fault. */
final class ChaosSummary {
  private static final String ROW = "%-17s %6s %8s %10s %10s %7s %8s  %s%n";

  private static final class Kind {
    final List<Outcome> outcomes = new ArrayList<>();
    final Map<Breach, Integer> breaches = new EnumMap<>(Breach.class);
    int count;
    long nanos;
  }

  private final long start = System.nanoTime();
  private final Map<Fault, Kind> kinds = new EnumMap<>(Fault.class);
  private final Map<String, Integer> transports = new TreeMap<>();
  private int broken;

  synchronized void add(Outcome outcome, long nanos) {
    Kind kind = count(outcome.fault());
    kind.outcomes.add(outcome);
    kind.nanos += nanos;
    transports.merge(outcome.transport(), 1, Integer::sum);
  }

  synchronized void add(Fault fault, Breach breach) {
    count(fault).breaches.merge(breach, 1, Integer::sum);
    broken++;
  }

  private Kind count(Fault fault) {
    Kind kind = kinds.computeIfAbsent(fault, unused -> new Kind());
    kind.count++;
    return kind;
  }

  synchronized boolean hasBreaches() {
    return broken > 0;
  }

  synchronized void print() {
    System.out.printf(
        Locale.ROOT,
        ROW,
        "fault",
        "count",
        "noticed",
        "recovered",
        "median ms",
        "max ms",
        "s a job",
        "broken");
    kinds.forEach(ChaosSummary::print);
    System.out.println("faults by transport: " + transports);
    long seconds = (System.nanoTime() - start) / 1_000_000_000;
    System.out.println(broken + " trials broke a promise, in a run of " + seconds + " s");
  }

  private static void print(Fault fault, Kind kind) {
    long[] millis =
        kind.outcomes.stream()
            .filter(Outcome::noticed)
            .mapToLong(outcome -> outcome.detectionNanos() / 1_000_000)
            .sorted()
            .toArray();
    System.out.printf(
        Locale.ROOT,
        ROW,
        fault,
        kind.count,
        millis.length,
        kind.outcomes.stream().filter(Outcome::recovered).count(),
        millis.length == 0 ? "-" : millis[millis.length / 2],
        millis.length == 0 ? "-" : millis[millis.length - 1],
        String.format(Locale.ROOT, "%.1f", kind.nanos / 1e9 / Math.max(1, kind.outcomes.size())),
        kind.breaches.isEmpty() ? "0" : kind.breaches);
  }
}
