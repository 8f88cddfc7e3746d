package dev.weft.cli.dump;

import dev.weft.cli.dump.DumpName.Digits;
import dev.weft.internal.config.JobSettings;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Explains the files that look like part of the chosen job and are not. Stray files get no note.
 */
final class UnusedFiles {
  private static final Pattern ABOUT_DUMPS = Pattern.compile("(?i)dump|trace|rank|node|host");

  final List<String> notes = new ArrayList<>();

  /** Why ranks that did write a dump would be taken for dead, which rules a verdict out. */
  final List<String> obstacles = new ArrayList<>();

  /** The ranks that have only a damaged file. */
  final Set<Integer> damaged = new HashSet<>();

  private final FoundJob job;
  private final Set<String> patterns = new HashSet<>();
  private final Set<String> firstWords = new HashSet<>();

  UnusedFiles(
      FoundJob job,
      List<FoundJob> jobs,
      List<LoadedFile> loaded,
      Map<DumpFile, BadDumpException> problems) {
    this.job = job;
    if (!problems.isEmpty() || jobs.size() > 1) {
      for (LoadedFile rank : job.ranks().values()) {
        patterns.add(pattern(rank.file.name()));
        firstWords.add(RankNumbers.firstWord(rank.file.name()));
      }
    }
    for (DumpFile file : sorted(problems.keySet())) {
      BadDumpException problem = problems.get(file);
      if (problem != null) {
        addDamaged(file, problem);
      }
    }
    for (LoadedFile file : loaded) {
      if (file.origin != null
          && job.id().equals(file.file.name().weftJob())
          && !job.id().equals(file.origin.job())) {
        notes.add(describe(file.file, "it belongs to another job than " + job.id()));
      }
    }
    for (FoundJob other : jobs) {
      if (!job.isWefts() && !other.isWefts() && !other.isComplete()) {
        addStale(other);
      }
    }
  }

  static List<DumpFile> sorted(Set<DumpFile> files) {
    return files.stream().sorted(Comparator.comparing(DumpFile::toString)).toList();
  }

  static String describe(DumpFile file, String reason) {
    return file + " was not used: " + reason + ".";
  }

  private void addDamaged(DumpFile file, BadDumpException problem) {
    DumpName name = file.name();
    String note = describe(file, String.valueOf(problem.getMessage()));
    boolean isAlike = patterns.contains(pattern(name));
    if (name.weftJob() != null && !job.id().equals(name.weftJob())) {
      return;
    }
    boolean fillsGap =
        (isAlike || firstWords.contains(RankNumbers.firstWord(name)))
            && isAbsent(lastNumber(name), isAlike);
    if ((fillsGap || mayHoldLackingDumps(name)) && problem.isOutOfReach) {
      obstacles.add(note);
    } else if (fillsGap || isAlike || name.isArchive()) {
      notes.add(note);
    }
    if (fillsGap && isAlike) {
      damaged.add(lastNumber(name));
    }
  }

  /** An archive of checkpoints or data, which is often too large to read, is no obstacle. */
  private boolean mayHoldLackingDumps(DumpName name) {
    return name.isArchive()
        && job.worldSize() > job.ranks().size()
        && (ABOUT_DUMPS.matcher(name.stem()).find()
            || job.ranks().values().stream().anyMatch(rank -> rank.file.isMember()));
  }

  private void addStale(FoundJob other) {
    for (Map.Entry<Integer, LoadedFile> rank : other.ranks().entrySet()) {
      DumpFile file = rank.getValue().file;
      if (isAbsent(rank.getKey(), true) && patterns.contains(pattern(file.name()))) {
        notes.add(
            describe(
                file,
                "it is from %s run, whose last call was at %s, and does not fit the other dumps"
                    .formatted(
                        other.time() < job.time() ? "an earlier" : "another",
                        Instant.EPOCH.plusNanos(other.time()).truncatedTo(ChronoUnit.SECONDS))));
      }
    }
  }

  private boolean isAbsent(int rank, boolean mayExtendWorld) {
    int limit =
        job.worldSize() > 0
            ? job.worldSize()
            : job.ranks().lastKey() + (mayExtendWorld ? 1_024 : 0);
    return rank >= 0 && rank < limit && !job.ranks().containsKey(rank);
  }

  /** A name's stem without its numbers. */
  private static String pattern(DumpName name) {
    return name.stem().replaceAll("[0-9]+", "0");
  }

  private static int lastNumber(DumpName name) {
    List<Digits> numbers = name.numbers();
    if (numbers.isEmpty() || numbers.getLast().end() - numbers.getLast().start() > 7) {
      return -1;
    }
    int number =
        Integer.parseInt(name.base(), numbers.getLast().start(), numbers.getLast().end(), 10);
    return number < JobSettings.MOST_RANKS ? number : -1;
  }
}
