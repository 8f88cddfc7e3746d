package dev.weft.cli.dump;

import dev.weft.cli.dump.CallOutline.Reach;
import dev.weft.cli.dump.RankNumbers.Ranked;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/** PyTorch's dumps that are taken to come from one run of a job, with the latest of each rank. */
final class TorchRun {
  /** No clock is wrong by more, even one that was set in another time zone. */
  private static final long MOST_CLOCK_ERROR = Duration.ofHours(15).toNanos();

  final NavigableMap<Integer, Ranked> ranks = new TreeMap<>();

  /** By how many nanoseconds a rank's calls are dated before the same calls of the others. */
  final Map<Integer, Long> datedEarly = new TreeMap<>();

  private final Map<String, Reach> groups = new HashMap<>();
  private long start;
  private long end;
  private int worldSize;

  TorchRun(Ranked file) {
    CallOutline outline = file.loaded().outline;
    ranks.put(file.rank(), file);
    groups.putAll(outline.groups);
    start = outline.start;
    end = outline.end;
    worldSize = outline.worldSize;
  }

  Ranked first() {
    return ranks.firstEntry().getValue();
  }

  long start() {
    return start;
  }

  /** When the last call was made; 0 if the dumps hold none. */
  long end() {
    return end;
  }

  int worldSize() {
    return worldSize;
  }

  boolean isComplete() {
    return ranks.size() >= Math.max(worldSize, ranks.lastKey() + 1);
  }

  boolean overlapsInTime(TorchRun other) {
    return end != 0 && other.end != 0 && start <= other.end && other.start <= end;
  }

  /** Whether all these dumps and the other's can be from one run. */
  boolean fits(TorchRun other) {
    if (worldSize != 0 && other.worldSize != 0 && worldSize != other.worldSize) {
      return false;
    }
    for (Ranked theirs : other.ranks.values()) {
      Ranked ours = ranks.get(theirs.rank());
      if (ours != null && !areOfOneProcess(ours, theirs)) {
        return false;
      }
    }
    return overlapsInTime(other)
        || (!outran(other) && !other.outran(this) && clockError(other) <= MOST_CLOCK_ERROR);
  }

  void absorb(TorchRun other) {
    long error = clockError(other);
    if (error > 0) {
      for (int rank : (end < other.end ? this : other).ranks.keySet()) {
        datedEarly.put(rank, error);
      }
    }
    other.datedEarly.forEach(datedEarly::putIfAbsent);
    for (Ranked theirs : other.ranks.values()) {
      Ranked ours = ranks.get(theirs.rank());
      if (ours == null || ours.loaded().later(theirs.loaded()).equals(theirs.loaded())) {
        ranks.put(theirs.rank(), theirs);
      }
    }
    for (Map.Entry<String, Reach> group : other.groups.entrySet()) {
      groups.merge(group.getKey(), group.getValue(), Reach::with);
    }
    start = end == 0 ? other.start : other.end == 0 ? start : Math.min(start, other.start);
    end = Math.max(end, other.end);
    worldSize = Math.max(worldSize, other.worldSize);
  }

  /** Two prefixes for one rank mean two jobs, whatever the files hold. */
  private static boolean areOfOneProcess(Ranked one, Ranked other) {
    return withoutFolder(one.prefix()).equals(withoutFolder(other.prefix()))
        && one.loaded().outline.mayShareProcess(other.loaded().outline);
  }

  static String withoutFolder(String prefix) {
    return prefix.substring(prefix.lastIndexOf('/') + 1);
  }

  /** Whether these ranks are past a collective that the other's never made, as in no single run. */
  private boolean outran(TorchRun other) {
    for (Map.Entry<String, Reach> group : groups.entrySet()) {
      Reach ours = group.getValue();
      Reach theirs = other.groups.get(group.getKey());
      if (theirs != null
          && Math.max(ours.joined(), ours.first() - Operations.MOST_CALLS_AHEAD) > theirs.last()) {
        return true;
      }
    }
    return false;
  }

  /** How wrong a clock must be if one side made calls only after the other's last; or 0. */
  private long clockError(TorchRun other) {
    TorchRun earlier = end < other.end ? this : other;
    TorchRun later = end < other.end ? other : this;
    if (earlier.end == 0 || overlapsInTime(other)) {
      return 0;
    }
    for (Map.Entry<String, Reach> group : earlier.groups.entrySet()) {
      Reach before = group.getValue();
      Reach after = later.groups.get(group.getKey());
      long gap = later.start - earlier.end;
      // A peer may be hours late for a call that still waits, but not for one that is over.
      if (after != null
          && (gap > MOST_CLOCK_ERROR ? before.last() : before.joined()) >= after.first()) {
        return gap;
      }
    }
    return 0;
  }
}
