package dev.weft.cli.dump;

import static java.util.stream.Collectors.joining;

import dev.weft.internal.io.AtomicFiles;
import dev.weft.internal.recorder.dump.Dump;
import dev.weft.internal.recorder.dump.GroupState;
import dev.weft.internal.text.Printable;
import dev.weft.internal.text.ShellWord;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Picks one job from a folder or an archive, and puts its dumps together. */
final class FolderReader {
  private static final int MOST_LISTED = 5;

  private final Path folder;
  private final @Nullable String wantedJob;
  private final JobFinder finder = new JobFinder();
  private final List<String> notes = new ArrayList<>();
  private List<FoundJob> jobs = List.of();

  FolderReader(Path folder, @Nullable String wantedJob) {
    this.folder = folder;
    this.wantedJob = wantedJob;
  }

  DumpSet read() {
    List<DumpFile> archives = search();
    FoundJob job = choose();
    // An archive beside a whole job is a copy, or something else altogether.
    if ((job == null || !job.isComplete()) && !archives.isEmpty()) {
      unpack(archives);
      job = choose();
    }
    if (job == null) {
      throw nothingFound();
    }
    if (wantedJob == null) {
      refuseRivals(job);
      noteOtherJobs(job);
    }
    UnusedFiles unused = new UnusedFiles(job, jobs, finder.loaded, finder.problems);
    if (!unused.obstacles.isEmpty()) {
      throw refusal(
          "some ranks lack a dump, and would be taken for dead while these files cannot be read."
              + " Move away any that holds no dump. "
              + few(unused.obstacles, " "));
    }
    notes.addAll(job.notes());
    notes.addAll(unused.notes);
    return assemble(job, unused.damaged, inputs(archives));
  }

  /** Reads the loose files, and returns the archives. */
  private List<DumpFile> search() {
    if (!Files.isDirectory(folder)) {
      DumpName name = DumpName.of(String.valueOf(folder.getFileName()));
      if (Files.isRegularFile(folder) && name.isArchive()) {
        return List.of(DumpFile.of(folder, name));
      }
      throw refusal(
          folder
              + (Files.exists(folder) ? " is not a folder" : " does not exist")
              + "; name the folder, or the tar or zip file, that holds the dumps");
    }
    FileSearch search;
    try {
      search = new FileSearch(folder);
    } catch (IOException e) {
      throw refusal(folder + " cannot be listed: " + AtomicFiles.explain(e));
    }
    notes.addAll(search.notes);
    finder.add(search.files);
    return search.archives;
  }

  private void unpack(List<DumpFile> archives) {
    Archives opener = new Archives();
    List<DumpFile> members = new ArrayList<>();
    for (DumpFile archive : archives) {
      try {
        members.addAll(opener.open(archive));
      } catch (BadDumpException e) {
        finder.problems.put(archive, e);
      }
    }
    finder.add(members);
  }

  private @Nullable FoundJob choose() {
    jobs = finder.jobs();
    if (wantedJob != null) {
      FoundJob job = named(wantedJob);
      return job == null ? null : finder.complete(job);
    }
    // Beside a whole job, what lies in subfolders, such as an export, is not what was meant.
    FoundJob own = jobs.stream().filter(FoundJob::isInTopFolder).findFirst().orElse(null);
    own = own == null ? null : finder.complete(own);
    if (own != null && (own.isComplete() || own.id().equals(jobs.getFirst().id()))) {
      return own;
    }
    return jobs.isEmpty() ? null : finder.complete(jobs.getFirst());
  }

  /** The job with this id, or else the newest whose files have this prefix in some subfolder. */
  private @Nullable FoundJob named(String id) {
    return jobs.stream()
        .filter(job -> job.id().equals(id))
        .findFirst()
        .or(() -> jobs.stream().filter(job -> job.id().endsWith("/" + id)).findFirst())
        .orElse(null);
  }

  /** Two partial runs at the same time are most likely one whose files carry local ranks. */
  private void refuseRivals(FoundJob job) {
    if (job.isWefts() || job.isComplete() || job.worldSize() == 0) {
      return;
    }
    for (FoundJob other : jobs) {
      if (other.id().equals(job.id()) || other.isComplete() || other.isWefts()) {
        continue;
      }
      for (Map.Entry<Integer, LoadedFile> theirs : other.ranks().entrySet()) {
        LoadedFile ours = job.ranks().get(theirs.getKey());
        if (ours != null
            && other.worldSize() == job.worldSize()
            && theirs.getValue().outline.end >= ours.outline.start
            && !ours.outline.isEmpty()) {
          throw refusal(
              ("both %s and %s are named like the dump of rank %s, and were recorded at the same"
                      + " time. Name each file after its rank in the whole job, not on its host;"
                      + " or, if these are two jobs, choose one with --job: %s")
                  .formatted(ours.file, theirs.getValue().file, theirs.getKey(), ids(jobs)));
        }
      }
    }
  }

  private void noteOtherJobs(FoundJob job) {
    List<FoundJob> others = jobs.stream().filter(other -> !other.id().equals(job.id())).toList();
    if (!others.isEmpty()) {
      notes.add(
          "The folder holds dumps of %s jobs. This is %s; choose another with --job: %s."
              .formatted(others.size() + 1, ShellWord.of(job.id()), ids(others)));
    }
  }

  private DumpSet assemble(FoundJob job, Set<Integer> damaged, List<Path> files) {
    List<Dump> dumps = new ArrayList<>();
    Set<List<Integer>> measured = Collections.newSetFromMap(new IdentityHashMap<>());
    int highestDamaged = damaged.isEmpty() ? 0 : Collections.max(damaged);
    int size = Math.max(job.worldSize(), Math.max(job.ranks().lastKey(), highestDamaged) + 1);
    for (Map.Entry<Integer, LoadedFile> rank : job.ranks().entrySet()) {
      Dump dump;
      try {
        dump = rank.getValue().dump(finder.reader());
      } catch (BadDumpException e) {
        throw refusal(rank.getValue().file + " changed while it was read; try again");
      }
      dumps.add(DumpDecoder.withFile(dump, rank.getKey(), rank.getValue().file));
      for (GroupState group : dump.groups()) {
        if (!group.ranks().isEmpty() && measured.add(group.ranks())) {
          size = Math.max(size, Collections.max(group.ranks()) + 1);
        }
      }
    }
    return new DumpSet(
        job.id(),
        size,
        job.worldSize() > 0,
        List.copyOf(dumps),
        List.copyOf(notes),
        files,
        Set.copyOf(damaged));
  }

  /** Every file that is a dump or is named like one, which no output may replace. */
  private List<Path> inputs(List<DumpFile> archives) {
    List<DumpFile> files = new ArrayList<>(archives);
    finder.loaded.forEach(loaded -> files.add(loaded.file));
    finder.unread.values().forEach(files::addAll);
    finder.problems.keySet().stream()
        .filter(file -> notes.stream().anyMatch(note -> note.startsWith(file + " ")))
        .forEach(files::add);
    return files.stream().map(DumpFile::path).distinct().toList();
  }

  private IllegalArgumentException nothingFound() {
    if (wantedJob != null && !jobs.isEmpty()) {
      return refusal(folder + " holds no dump of job " + wantedJob + ", only of " + ids(jobs));
    }
    for (DumpFile file : UnusedFiles.sorted(finder.problems.keySet())) {
      BadDumpException problem = finder.problems.get(file);
      if (problem != null) {
        String note = UnusedFiles.describe(file, String.valueOf(problem.getMessage()));
        notes.add(problem.isOutOfReach ? 0 : notes.size(), note);
      }
    }
    return refusal(
        folder
            + " holds no readable flight recorder dump. "
            + (notes.isEmpty()
                ? "Their names hold a rank, as trace_rank_0 does."
                : few(notes, " ")));
  }

  private static String ids(List<FoundJob> jobs) {
    return few(jobs.stream().map(job -> ShellWord.of(job.id())).toList(), ", ");
  }

  private static String few(List<String> items, String separator) {
    return items.stream().limit(MOST_LISTED).collect(joining(separator))
        + (items.size() > MOST_LISTED ? " (and " + (items.size() - MOST_LISTED) + " more)" : "");
  }

  private static IllegalArgumentException refusal(String message) {
    return new IllegalArgumentException(Printable.of(message));
  }
}
