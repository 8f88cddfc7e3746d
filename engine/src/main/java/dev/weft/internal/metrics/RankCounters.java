package dev.weft.internal.metrics;

import dev.weft.Metrics;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The counters of one rank: those of its open groups, and the sum of its closed ones. */
public final class RankCounters {
  /** By world rank, for every rank that has ever been a peer. */
  private final Map<Integer, String> transports = new HashMap<>();

  private final List<GroupCounters> open = new ArrayList<>();
  private CounterTotals closed = new CounterTotals(0);
  private int rank;

  /**
   * Says who this rank and its peers are, before its first group opens and after each change. What
   * was counted stays under the world ranks that it was counted for.
   *
   * @param names names the transport to a world rank
   */
  public synchronized void renumber(int ownRank, int worldSize, IntFunction<String> names) {
    CounterTotals grown = new CounterTotals(Math.max(worldSize, closed.peers.length));
    grown.add(closed);
    closed = grown;
    rank = ownRank;
    for (int peer = 0; peer < worldSize; peer++) {
      if (peer != rank) {
        transports.put(peer, names.apply(peer));
      }
    }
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
  public synchronized Metrics snapshot() {
    CounterTotals totals = new CounterTotals(closed.peers.length);
    totals.add(closed);
    for (GroupCounters group : open) {
      group.addTo(totals);
    }
    return totals.snapshot(rank, transports);
  }
}
