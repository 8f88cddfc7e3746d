package dev.weft.train;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The folder that holds a job's checkpoints, each in a folder of its own. A checkpoint appears and
 * disappears by one rename, and only files with the names that a save gives are ever deleted.
 */
record CheckpointFolder(Path path) {
  private static final Pattern COMPLETE =
      Pattern.compile("step-(\\d{9}|[1-9]\\d{9,17})(?:-([1-9]\\d{0,8}))?");
  private static final Pattern LEFT_OVER =
      Pattern.compile("step-[\\d-]+\\.\\p{XDigit}{16}\\.(partial|removed)");

  static final long LAST_STEP = 999_999_999_999_999_999L;

  /** A step that is saved again gets the next revision, since no rename replaces a folder. */
  record Entry(long step, int revision) {
    static final Comparator<Entry> NEWEST_FIRST =
        Comparator.comparingLong(Entry::step).thenComparingInt(Entry::revision).reversed();

    static Optional<Entry> parse(String name) {
      Matcher parts = COMPLETE.matcher(name);
      return parts.matches()
          ? Optional.of(
              new Entry(
                  Long.parseLong(parts.group(1)),
                  parts.group(2) == null ? 0 : Integer.parseInt(parts.group(2))))
          : Optional.empty();
    }

    String name() {
      return String.format(Locale.ROOT, "step-%09d", step) + (revision == 0 ? "" : "-" + revision);
    }
  }

  Path resolve(Entry entry) {
    return path.resolve(entry.name());
  }

  /** The checkpoints, newest first. */
  List<Entry> list() throws IOException {
    return names(path).stream()
        .flatMap(name -> Entry.parse(name).stream())
        .filter(entry -> !Files.isRegularFile(resolve(entry)))
        .sorted(Entry.NEWEST_FIRST)
        .toList();
  }

  /** The name for a new checkpoint, which comes after every earlier one of its step. */
  Entry next(long step) throws IOException {
    return new Entry(
        step,
        names(path).stream()
            .flatMap(name -> Entry.parse(name).stream())
            .filter(entry -> entry.step() == step)
            .mapToInt(entry -> entry.revision() + 1)
            .max()
            .orElse(0));
  }

  /** Makes an empty folder in which a checkpoint can be written, and returns its name. */
  String newDraft(Entry entry) throws IOException {
    List<Path> missing = new ArrayList<>();
    for (Path up = path; up != null && !Files.exists(up); up = up.getParent()) {
      missing.add(up);
    }
    Files.createDirectories(path);
    for (Path made : missing) {
      sync(made.resolveSibling("."));
    }
    String name = unique(entry.name(), "partial");
    Files.createDirectory(path.resolve(name));
    return name;
  }

  /** Removes what saves and removals that were cut short have left. */
  void removeLeftovers() throws IOException {
    for (String name : names(path)) {
      if (LEFT_OVER.matcher(name).matches()
          && Files.isDirectory(path.resolve(name), NOFOLLOW_LINKS)) {
        try {
          if (name.endsWith(".removed")) {
            deleteOwnFiles(path.resolve(name));
          } else {
            remove(name);
          }
        } catch (IOException e) {
          Checkpoints.warn("cannot remove what a save has left: " + RankReports.explain(e));
        }
      }
    }
  }

  /**
   * Removes all but the newest checkpoints. A link stays, as does a folder that is read-only or has
   * no valid index.
   */
  void prune(int keep) throws IOException {
    Set<Long> kept = new HashSet<>();
    for (Entry entry : list()) {
      if (Files.isDirectory(resolve(entry), NOFOLLOW_LINKS)
          && Files.isWritable(resolve(entry))
          && hasValidIndex(entry)
          && (kept.size() == keep || !kept.add(entry.step()))) {
        remove(entry.name());
      }
    }
  }

  /** Renames the folder first, so that a commit which races with this is whole or fails. */
  void remove(String name) throws IOException {
    Path removed = path.resolve(unique(name.split("\\.", 2)[0], "removed"));
    try {
      Files.move(path.resolve(name), removed, ATOMIC_MOVE);
    } catch (NoSuchFileException e) {
      return; // Another rank was first.
    }
    sync(path);
    deleteOwnFiles(removed);
  }

  /** Keeps a damaged checkpoint's files under a name that loads and saves pass over. */
  void setAside(Entry entry) throws IOException {
    Files.move(resolve(entry), path.resolve(unique(entry.name(), "damaged")), ATOMIC_MOVE);
  }

  /** Makes the names in a folder survive a loss of power. */
  static void sync(Path folder) throws IOException {
    try (FileChannel channel = FileChannel.open(folder)) {
      channel.force(true);
    }
  }

  /** The names in a folder, which are none if it does not exist. */
  static List<String> names(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.map(entry -> entry.getFileName().toString()).toList();
    } catch (NoSuchFileException e) {
      return List.of();
    } catch (UncheckedIOException e) {
      throw e.getCause();
    }
  }

  private boolean hasValidIndex(Entry entry) {
    try {
      return CheckpointIndex.read(resolve(entry)).step() == entry.step();
    } catch (IOException e) {
      return false;
    }
  }

  private static void deleteOwnFiles(Path folder) throws IOException {
    for (String name : names(folder)) {
      if (name.equals(CheckpointIndex.NAME)
          || SafetensorsFile.NAMES.matcher(name).matches()
          || CheckpointDraft.RECEIPTS.matcher(name).matches()) {
        Files.deleteIfExists(folder.resolve(name));
      }
    }
    try {
      Files.deleteIfExists(folder);
    } catch (DirectoryNotEmptyException e) {
      // It stays for the sake of somebody else's files.
    }
  }

  private static String unique(String name, String kind) {
    String random = HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
    return name + "." + random + "." + kind;
  }
}
