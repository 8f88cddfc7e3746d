package dev.weft.cli.dump;

import dev.weft.cli.dump.DumpName.Digits;
import dev.weft.internal.config.JobSettings;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Finds the ranks of PyTorch's dumps, which only their names hold. The rank is the last number in a
 * name, unless that gives ranks that cannot be: beyond the world, as in {@code trace_node071} for
 * rank 1 on node07, or the same for many files, as in {@code trace_1_node7}.
 */
final class RankNumbers {
  private static final int MOST_DIGITS = 7;

  /**
   * One of PyTorch's dumps with its rank.
   *
   * @param prefix the file's name up to the rank, with its folder
   * @param suffix the rest of the name
   */
  record Ranked(LoadedFile loaded, int rank, String prefix, String suffix) {}

  /** Which number of a name is the rank, and how many of its digits belong to the text before. */
  private record Place(int number, int skipped) {}

  private RankNumbers() {}

  /** Files whose names hold no possible rank are left out. */
  static List<Ranked> assign(List<LoadedFile> files) {
    Map<String, Map<LoadedFile, List<Digits>>> alike = new LinkedHashMap<>();
    for (LoadedFile file : files) {
      DumpName name = file.file.name();
      List<Digits> numbers = name.numbers();
      alike
          .computeIfAbsent(numbers.size() + firstWord(name), _ -> new LinkedHashMap<>())
          .put(file, numbers);
    }
    List<Ranked> ranked = new ArrayList<>();
    for (Map<LoadedFile, List<Digits>> names : alike.values()) {
      ranked.addAll(assign(names));
    }
    return ranked;
  }

  /** The letters that a name begins with. Names of one job have them in common, as a rule. */
  static String firstWord(DumpName name) {
    String stem = name.stem();
    int end = 0;
    while (end < stem.length() && (end == 0 || Character.isLetter(stem.charAt(end)))) {
      end++;
    }
    return end == 0 || Character.isDigit(stem.charAt(0)) ? "" : stem.substring(0, end);
  }

  private static List<Ranked> assign(Map<LoadedFile, List<Digits>> names) {
    List<Digits> numbers = names.values().iterator().next();
    if (numbers.isEmpty()) {
      return List.of();
    }
    List<Ranked> usual = read(names, new Place(numbers.size() - 1, 0));
    long possible = countPossible(usual);
    if (possible == names.size() && areDistinct(usual)) {
      return usual;
    }
    for (int number = numbers.size() - 1; number >= 0; number--) {
      Digits digits = numbers.get(number);
      // The rank is joined to a host's or a job's number only at the end of a name.
      int most = number == numbers.size() - 1 ? digits.end() - digits.start() : 1;
      for (int skipped = 0; skipped < most; skipped++) {
        List<Ranked> other = read(names, new Place(number, skipped));
        if (countPossible(other) == names.size()
            && (areDistinct(other) || (skipped == 0 && possible < names.size()))) {
          return other;
        }
      }
    }
    return usual;
  }

  private static List<Ranked> read(Map<LoadedFile, List<Digits>> names, Place place) {
    List<Ranked> ranked = new ArrayList<>();
    for (Map.Entry<LoadedFile, List<Digits>> name : names.entrySet()) {
      Digits digits = name.getValue().get(place.number());
      Ranked one = read(name.getKey(), digits.start() + place.skipped(), digits.end());
      if (one != null) {
        ranked.add(one);
      }
    }
    return ranked;
  }

  private static @Nullable Ranked read(LoadedFile file, int start, int end) {
    if (start >= end || end - start > MOST_DIGITS) {
      return null;
    }
    String path = file.file.name().path();
    int rank = Integer.parseInt(path, start, end, 10);
    return rank >= JobSettings.MOST_RANKS
        ? null
        : new Ranked(file, rank, path.substring(0, start), path.substring(end));
  }

  /** Where no dump states the size of the world, it is taken to be near the number of files. */
  private static long countPossible(List<Ranked> files) {
    int world = 0;
    for (Ranked file : files) {
      world = Math.max(world, file.loaded().outline.worldSize);
    }
    int limit = world > 0 ? world : 2 * files.size() + 8;
    return files.stream().filter(file -> file.rank() < limit).count();
  }

  /** Whether no folder has two files of one kind for a rank. */
  private static boolean areDistinct(List<Ranked> files) {
    Set<List<Object>> seen = new HashSet<>();
    for (Ranked file : files) {
      DumpName name = file.loaded().file.name();
      if (!seen.add(List.of(name.folder(), name.ending(), file.rank()))) {
        return false;
      }
    }
    return true;
  }
}
