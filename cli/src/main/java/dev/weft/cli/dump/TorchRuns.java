package dev.weft.cli.dump;

import dev.weft.cli.dump.RankNumbers.Ranked;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Sorts PyTorch's dumps, which name no job, into runs. The surest signs come first: files that are
 * named alike and were busy at the same time, then those named alike whose calls fit together, and
 * then the same across names and folders.
 */
final class TorchRuns {
  private static final Comparator<TorchRun> NEWEST_FIRST =
      Comparator.comparingLong(TorchRun::end).reversed();

  private TorchRuns() {}

  /** The runs, newest first. */
  static List<TorchRun> of(List<Ranked> files) {
    Map<String, List<TorchRun>> series = new TreeMap<>();
    for (Ranked file : files) {
      series
          .computeIfAbsent(file.prefix() + "\0" + file.suffix(), _ -> new ArrayList<>())
          .add(new TorchRun(file));
    }
    List<TorchRun> runs = new ArrayList<>();
    for (List<TorchRun> alike : series.values()) {
      runs.addAll(join(newestFirst(joinOverlapping(alike)), false));
    }
    return newestFirst(join(newestFirst(join(runs, true)), false));
  }

  /** The files of one series have different ranks, so their times alone can join them. */
  private static List<TorchRun> joinOverlapping(List<TorchRun> singles) {
    singles.sort(Comparator.comparingLong(TorchRun::start));
    List<TorchRun> runs = new ArrayList<>();
    for (TorchRun single : singles) {
      if (!runs.isEmpty() && runs.getLast().overlapsInTime(single)) {
        runs.getLast().absorb(single);
      } else {
        runs.add(single);
      }
    }
    return runs;
  }

  /** Adds each part to the run that it fits; of several, to the one named most like it. */
  private static List<TorchRun> join(List<TorchRun> parts, boolean onlyOverlapping) {
    List<TorchRun> runs = new ArrayList<>();
    for (TorchRun part : parts) {
      TorchRun best = null;
      for (TorchRun run : runs) {
        if ((!onlyOverlapping || run.overlapsInTime(part))
            && run.fits(part)
            && (best == null || sharedWords(run, part) > sharedWords(best, part))) {
          best = run;
        }
      }
      if (best == null) {
        runs.add(part);
      } else {
        best.absorb(part);
      }
    }
    return runs;
  }

  private static int sharedWords(TorchRun one, TorchRun other) {
    Set<String> words = words(one);
    words.retainAll(words(other));
    return words.size();
  }

  private static Set<String> words(TorchRun run) {
    return new HashSet<>(List.of(run.first().prefix().split("[/_.-]", -1)));
  }

  private static List<TorchRun> newestFirst(List<TorchRun> runs) {
    runs.sort(NEWEST_FIRST);
    return runs;
  }
}
