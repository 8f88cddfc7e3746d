package dev.weft.internal.metrics;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The counters of one group's queues. */
public final class GroupCounters {
  private final List<Integer> worldRanks;
  private final Supplier<@Nullable FailureCause> failure;
  private final List<QueueCounters> queues = new ArrayList<>();

  GroupCounters(List<Integer> worldRanks, Supplier<@Nullable FailureCause> failure) {
    this.worldRanks = worldRanks;
    this.failure = failure;
  }

  public synchronized QueueCounters addQueue() {
    QueueCounters counters = new QueueCounters();
    queues.add(counters);
    return counters;
  }

  synchronized void addTo(CounterTotals totals) {
    FailureCause cause = failure.get();
    if (cause != null) {
      totals.failures[cause.ordinal()]++;
    }
    for (int i = 0; i < queues.size(); i++) {
      queues.get(i).addTo(totals, worldRanks);
    }
  }
}
