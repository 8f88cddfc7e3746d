package dev.weft.cli.dump;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.text.Printable;
import dev.weft.internal.text.ShellWord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import org.jspecify.annotations.Nullable;

/** Picks one job's files from a folder and reads them. */
final class FolderReader {
  private static final int SUBFOLDER_DEPTH = 3;
  private static final int MOST_LISTED = 5;

  /** Files with one prefix, of which at least {@code sample} is a dump. */
  private record Series(String job, List<DumpFile> files, @Nullable DumpOrigin sample) {
    long dumpedAt() {
      return sample == null ? Long.MIN_VALUE : sample.dumpedAt();
    }
  }

  private final Path folder;
  private final @Nullable String wantedJob;
  private final ConcurrentMap<Object, Object> shared = new ConcurrentHashMap<>();
  private final Map<Path, String> problems = new ConcurrentHashMap<>();
  private final List<String> notes = new ArrayList<>();

  FolderReader(Path folder, @Nullable String wantedJob) {
    this.folder = folder;
    this.wantedJob = wantedJob;
  }

  DumpSet read() {
    if (!Files.isDirectory(folder)) {
      throw refusal(
          folder
              + (Files.exists(folder) ? " is not a folder" : " does not exist")
              + "; name the folder that holds the dumps");
    }
    List<Series> all = findSeries(0);
    if (all.isEmpty()) {
      all = findSeries(SUBFOLDER_DEPTH);
    }
    Series series = choose(all);
    problems.clear();
    List<Dump> dumps = readAll(series);
    if (dumps.isEmpty()) {
      throw nothingReadable();
    }
    notes.addAll(describeProblems());
    List<Path> files =
        all.stream().flatMap(each -> each.files().stream()).map(DumpFile::path).toList();
    return assemble(series, dumps, files);
  }

  private List<Series> findSeries(int depth) {
    List<DumpFile> files;
    try {
      files = DumpFile.find(folder, depth);
    } catch (IOException e) {
      throw refusal(folder + " cannot be listed: " + AtomicFiles.explain(e));
    }
    List<Series> found = new ArrayList<>();
    for (List<DumpFile> alike :
        files.stream().collect(groupingBy(DumpFile::prefix, TreeMap::new, toList())).values()) {
      for (DumpFile file : alike) {
        Dump dump = tryRead(file, new ConcurrentHashMap<>());
        if (dump != null) {
          DumpOrigin origin = dump.origin();
          found.add(new Series(origin == null ? file.prefix() : origin.job(), alike, origin));
          break;
        }
      }
    }
    return found;
  }

  private Series choose(List<Series> all) {
    if (all.isEmpty()) {
      throw nothingReadable();
    }
    List<Series> ranked =
        all.stream()
            .sorted(
                Comparator.comparingLong(Series::dumpedAt)
                    .thenComparingInt(series -> series.files().size())
                    .reversed())
            .toList();
    List<String> jobs = ranked.stream().map(Series::job).toList();
    List<String> words = jobs.stream().map(ShellWord::of).toList();
    if (wantedJob != null) {
      if (!jobs.contains(wantedJob)) {
        throw refusal(
            folder + " holds no dump of job " + wantedJob + ", only of " + few(words, ", "));
      }
      return ranked.get(jobs.indexOf(wantedJob));
    }
    if (jobs.size() > 1) {
      notes.add(
          "The folder holds dumps of %s jobs. This is %s; choose another with --job: %s."
              .formatted(jobs.size(), words.getFirst(), few(words.subList(1, jobs.size()), ", ")));
    }
    return ranked.getFirst();
  }

  private List<Dump> readAll(Series series) {
    Map<Integer, List<DumpFile>> byRank =
        series.files().stream().collect(groupingBy(DumpFile::rank));
    if (series.sample() == null) {
      byRank.values().forEach(this::refuseTwins);
    }
    Map<Integer, Dump> dumps = new TreeMap<>();
    byRank.values().parallelStream()
        .flatMap(files -> readRank(series, files).stream())
        .toList()
        .forEach(dump -> dumps.merge(dump.rank(), dump, FolderReader::newer));
    return List.copyOf(dumps.values());
  }

  /** PyTorch's dumps name no job, so two files for one rank cannot be told apart. */
  private void refuseTwins(List<DumpFile> files) {
    for (int i = 1; i < files.size(); i++) {
      DumpFile first = files.get(i - 1);
      DumpFile second = files.get(i);
      if (first.extension().equals(second.extension())
          && !Objects.equals(first.path().getParent(), second.path().getParent())) {
        throw refusal(
            "both %s and %s are named like the dump of rank %s; name a folder with one job's dumps"
                .formatted(first.path(), second.path(), first.rank()));
      }
    }
  }

  /** The other encoding of a dump is read only if the first is damaged. */
  private List<Dump> readRank(Series series, List<DumpFile> files) {
    List<Dump> dumps = new ArrayList<>();
    for (DumpFile file : files) {
      if (!dumps.isEmpty() && file.isJson() && !files.getFirst().isJson()) {
        break;
      }
      Dump dump = tryRead(file, shared);
      if (dump == null) {
        continue;
      }
      DumpOrigin origin = dump.origin();
      if (series.job().equals(origin == null ? file.prefix() : origin.job())) {
        dumps.add(dump);
      } else {
        problems.put(file.path(), "it belongs to another job than " + series.job());
      }
    }
    return dumps;
  }

  private @Nullable Dump tryRead(DumpFile file, ConcurrentMap<Object, Object> sharedValues) {
    try {
      return DumpDecoder.read(file.path(), file.rank(), sharedValues);
    } catch (BadDumpException e) {
      problems.put(file.path(), String.valueOf(e.getMessage()));
      return null;
    }
  }

  private static Dump newer(Dump first, Dump second) {
    return first.origin() != null
            && second.origin() != null
            && second.origin().dumpedAt() > first.origin().dumpedAt()
        ? second
        : first;
  }

  private DumpSet assemble(Series series, List<Dump> dumps, List<Path> files) {
    int stated = 0;
    int seen = dumps.getLast().rank() + 1;
    for (Dump dump : dumps) {
      stated = Math.max(stated, dump.origin() == null ? 0 : dump.origin().worldSize());
      for (GroupState group : dump.groups()) {
        int extent = group.ranks().stream().mapToInt(rank -> rank + 1).max().orElse(0);
        seen = Math.max(seen, extent);
        // gloo files the world under an empty name.
        if (group.name().isEmpty() || group.name().equals(Dump.WORLD)) {
          stated = Math.max(stated, extent);
        }
      }
    }
    if (stated == 0) {
      seen = Math.max(seen, series.files().stream().mapToInt(f -> f.rank() + 1).max().orElse(0));
    }
    return new DumpSet(
        series.job(), Math.max(stated, seen), stated > 0, dumps, List.copyOf(notes), files);
  }

  private List<String> describeProblems() {
    return new TreeMap<>(problems)
        .entrySet().stream()
            .map(problem -> problem.getKey() + " was not used: " + problem.getValue() + ".")
            .toList();
  }

  private IllegalArgumentException nothingReadable() {
    return refusal(
        folder
            + " holds no readable flight recorder dump. "
            + (problems.isEmpty()
                ? "Their names end in a rank, or in a rank and .json."
                : few(describeProblems(), " ")));
  }

  private static String few(List<String> items, String separator) {
    return items.stream().limit(MOST_LISTED).collect(joining(separator))
        + (items.size() > MOST_LISTED ? " (and " + (items.size() - MOST_LISTED) + " more)" : "");
  }

  private static IllegalArgumentException refusal(String message) {
    return new IllegalArgumentException(Printable.of(message));
  }
}
