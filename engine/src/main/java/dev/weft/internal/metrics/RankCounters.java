package dev.weft.internal.metrics;

import dev.weft.Metrics;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The counters of one rank: those of its open groups, and the sum of its closed ones. */
public final class RankCounters {
  private final int rank;
  private final int worldSize;
  private final IntFunction<String> transports;
  private final List<GroupCounters> open = new ArrayList<>();
  private final CounterTotals closed;

  /** The function names the transport to a world rank. */
  public RankCounters(int rank, int worldSize, IntFunction<String> transports) {
    this.rank = rank;
    this.worldSize = worldSize;
    this.transports = transports;
    closed = new CounterTotals(worldSize);
  }

  /** The supplier says why the group has failed, or gives null while it has not. */
  public synchronized GroupCounters open(
      List<Integer> worldRanks, Supplier<@Nullable FailureCause> failure) {
    GroupCounters group = new GroupCounters(worldRanks, failure);
    open.add(group);
    return group;
  }

  /** Keeps only the sum of a group whose calls have all ended. It allocates nothing. */
  public synchronized void close(GroupCounters group) {
    if (open.remove(group)) {
      group.addTo(closed);
    }
  }

  /** Any thread may call it, and it never waits for a call. */
  public Metrics snapshot() {
    CounterTotals totals = new CounterTotals(worldSize);
    synchronized (this) {
      totals.add(closed);
      for (GroupCounters group : open) {
        group.addTo(totals);
      }
    }
    return totals.snapshot(rank, transports);
  }
}
