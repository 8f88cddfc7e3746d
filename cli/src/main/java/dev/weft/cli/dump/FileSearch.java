package dev.weft.cli.dump;

import dev.weft.internal.io.AtomicFiles;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;

/** Lists the files in a folder and its subfolders that may be dumps, or archives of dumps. */
final class FileSearch {
  private static final int MOST_LEVELS = 6;
  private static final int MOST_NAMES = 200_000;

  private record Folder(Path path, String relative, int level) {}

  final List<DumpFile> files = new ArrayList<>();
  final List<DumpFile> archives = new ArrayList<>();

  /** What could not be searched. */
  final List<String> notes = new ArrayList<>();

  private final Queue<Folder> pending = new ArrayDeque<>();
  private final Set<Path> visited = new HashSet<>();
  private int names;

  /** Searches level by level, so that a folder is found under its shortest name. */
  FileSearch(Path root) throws IOException {
    // A link back to the folder or to one above it would loop, or bring in its neighbours.
    for (Path above = root.toRealPath(); above != null; above = above.getParent()) {
      visited.add(above);
    }
    list(new Folder(root, "", 0));
    while (!pending.isEmpty() && names < MOST_NAMES) {
      Folder folder = pending.remove();
      try {
        if (visited.add(folder.path().toRealPath())) {
          list(folder);
        }
      } catch (IOException e) {
        notes.add(folder.path() + " was not searched: " + AtomicFiles.explain(e) + ".");
      }
    }
    if (!pending.isEmpty()) {
      notes.add(
          "The search ended after %s names, before %s; name a folder that is closer to the dumps."
              .formatted(MOST_NAMES, pending.element().path()));
    }
  }

  private void list(Folder folder) throws IOException {
    List<Path> children = new ArrayList<>();
    try (DirectoryStream<Path> stream = Files.newDirectoryStream(folder.path())) {
      stream.forEach(children::add);
    } catch (DirectoryIteratorException e) {
      throw e.getCause();
    }
    children.sort(null);
    names += children.size();
    for (Path child : children) {
      String name = child.getFileName().toString();
      if (!name.startsWith(".")) {
        add(child, folder.relative() + name, folder.level());
      }
    }
  }

  private void add(Path path, String relative, int level) {
    if (Files.isDirectory(path)) {
      if (level < MOST_LEVELS) {
        pending.add(new Folder(path, relative + "/", level + 1));
      }
    } else if (Files.isRegularFile(path) || !Files.exists(path)) {
      // A broken link is kept for its message. A pipe is not, as opening one would block.
      DumpName name = DumpName.of(relative);
      if (name.isArchive()) {
        archives.add(DumpFile.of(path, name));
      } else if (!name.numbers().isEmpty()) {
        files.add(DumpFile.of(path, name));
      }
    }
  }
}
