package dev.weft.cli.dump;

import dev.weft.cli.dump.RankNumbers.Ranked;
import dev.weft.internal.recorder.dump.DumpOrigin;
import dev.weft.internal.text.MessageFormats;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Reads files, and tells which jobs they are of. */
final class JobFinder {
  /** Dumps that are closer in time may differ only because of ordinary drift between clocks. */
  private static final long LEAST_NOTED_NANOS = 1_000_000_000;

  /** Why each file that is no usable dump is not. */
  final Map<DumpFile, BadDumpException> problems = new ConcurrentHashMap<>();

  final List<LoadedFile> loaded = new ArrayList<>();

  /** The files that Weft named and that have not been read, by job. Old jobs pile up. */
  final Map<String, List<DumpFile>> unread = new TreeMap<>();

  private final ConcurrentMap<Object, Object> shared = new ConcurrentHashMap<>();
  private final ConcurrentMap<Thread, DumpReader> readers = new ConcurrentHashMap<>();

  /** Reads the files, except that one dump stands for all that bear the id of a Weft job. */
  void add(List<DumpFile> files) {
    List<DumpFile> others = new ArrayList<>();
    for (DumpFile file : files) {
      String job = file.name().weftJob();
      (job == null ? others : unread.computeIfAbsent(job, _ -> new ArrayList<>())).add(file);
    }
    readAll(others);
    for (Map.Entry<String, List<DumpFile>> job : unread.entrySet()) {
      boolean hasSample = false;
      while (!hasSample && !job.getValue().isEmpty()) {
        LoadedFile sample = read(job.getValue().removeFirst());
        if (sample != null) {
          loaded.add(sample);
          hasSample = sample.origin != null && sample.origin.job().equals(job.getKey());
        }
      }
    }
  }

  /** The job with all of its files. */
  FoundJob complete(FoundJob job) {
    if (!job.isWefts()) {
      return job;
    }
    readAll(Objects.requireNonNullElse(unread.remove(job.id()), List.of()));
    return weftJobs().stream().filter(found -> found.id().equals(job.id())).findAny().orElse(job);
  }

  /** Weft's jobs, and then PyTorch's, each newest first. */
  List<FoundJob> jobs() {
    List<FoundJob> jobs = weftJobs();
    List<LoadedFile> torch = loaded.stream().filter(file -> file.origin == null).toList();
    List<Ranked> ranked = RankNumbers.assign(torch);
    if (ranked.size() < torch.size()) {
      BadDumpException problem = new BadDumpException("its name holds no rank");
      torch.forEach(file -> problems.put(file.file, problem));
      ranked.forEach(file -> problems.remove(file.loaded().file));
    }
    Map<String, Integer> uses = new HashMap<>();
    for (TorchRun run : TorchRuns.of(ranked)) {
      String prefix = commonPrefix(run);
      int use = uses.merge(prefix, 1, Integer::sum);
      NavigableMap<Integer, LoadedFile> ranks = new TreeMap<>();
      for (Ranked file : run.ranks.values()) {
        ranks.put(file.rank(), file.loaded());
      }
      String id = use == 1 ? prefix : prefix + "@" + use;
      jobs.add(new FoundJob(id, ranks, run.worldSize(), run.end(), doubts(run)));
    }
    return jobs;
  }

  DumpReader reader() {
    return readers.computeIfAbsent(Thread.currentThread(), _ -> new DumpReader(shared));
  }

  private List<FoundJob> weftJobs() {
    Map<String, NavigableMap<Integer, LoadedFile>> byJob = new LinkedHashMap<>();
    for (LoadedFile file : loaded) {
      if (file.origin != null) {
        byJob
            .computeIfAbsent(file.origin.job(), _ -> new TreeMap<>())
            .merge(file.statedRank, file, LoadedFile::later);
      }
    }
    List<FoundJob> jobs = new ArrayList<>();
    for (Map.Entry<String, NavigableMap<Integer, LoadedFile>> job : byJob.entrySet()) {
      DumpOrigin origin = Objects.requireNonNull(job.getValue().firstEntry().getValue().origin);
      jobs.add(
          new FoundJob(
              job.getKey(), job.getValue(), origin.worldSize(), origin.dumpedAt(), List.of()));
    }
    jobs.sort(Comparator.comparingLong(FoundJob::time).reversed());
    return jobs;
  }

  /** What the files' names have in common before the rank, and the folder that they all lie in. */
  private static String commonPrefix(TorchRun run) {
    String path = run.first().prefix();
    String name = TorchRun.withoutFolder(path);
    for (Ranked file : run.ranks.values()) {
      path = common(path, file.prefix());
      name = common(name, TorchRun.withoutFolder(file.prefix()));
    }
    return path.substring(0, path.lastIndexOf('/') + 1) + name;
  }

  private static String common(String one, String other) {
    int length = 0;
    int most = Math.min(one.length(), other.length());
    while (length < most && one.charAt(length) == other.charAt(length)) {
      length++;
    }
    return one.substring(0, length);
  }

  private static List<String> doubts(TorchRun run) {
    long gap = run.datedEarly.isEmpty() ? 0 : Collections.max(run.datedEarly.values());
    if (gap < LEAST_NOTED_NANOS) {
      return List.of();
    }
    return List.of(
        ("The calls of %s are dated up to %s before the same calls of other ranks. They fit"
                + " together, so a clock is taken to be wrong. If such a file is left from an"
                + " earlier run, the verdict may be wrong; move the file away.")
            .formatted(MessageFormats.ranks(run.datedEarly.keySet(), 2), MessageFormats.time(gap)));
  }

  private void readAll(List<DumpFile> files) {
    // Threads take one file at a time. With a stream's large shares, one would finish late.
    @Nullable LoadedFile[] results = new LoadedFile[files.size()];
    AtomicInteger next = new AtomicInteger();
    IntStream.range(0, Runtime.getRuntime().availableProcessors())
        .parallel()
        .forEach(
            _ -> {
              for (int i = next.getAndIncrement(); i < results.length; i = next.getAndIncrement()) {
                results[i] = read(files.get(i));
              }
            });
    for (LoadedFile file : results) {
      if (file != null) {
        loaded.add(file);
      }
    }
  }

  private @Nullable LoadedFile read(DumpFile file) {
    try {
      return new LoadedFile(file, reader().read(file));
    } catch (BadDumpException e) {
      problems.put(file, e);
      return null;
    }
  }
}
