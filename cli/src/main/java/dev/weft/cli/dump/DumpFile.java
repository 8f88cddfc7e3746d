package dev.weft.cli.dump;

import dev.weft.internal.io.AtomicFiles;
import java.io.IOException;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A file that is named like a dump: a prefix, a rank and perhaps an extension. */
record DumpFile(Path path, String prefix, int rank, String extension) {
  private static final Pattern NAME =
      Pattern.compile(
          "((?:[^.].*)?\\D|)(\\d{1,6})(|\\.json|\\.pkl|\\.pickle)", Pattern.CASE_INSENSITIVE);

  /** Such files in a folder and its subfolders down to {@code depth}, pickles first. */
  static List<DumpFile> find(Path folder, int depth) throws IOException {
    List<DumpFile> files = new ArrayList<>();
    collect(folder, depth, files);
    files.sort(Comparator.comparing(DumpFile::isJson).thenComparing(DumpFile::path));
    return files;
  }

  boolean isJson() {
    return extension.equals(".json");
  }

  private static void collect(Path folder, int depth, List<DumpFile> files) throws IOException {
    try (DirectoryStream<Path> children = Files.newDirectoryStream(folder)) {
      for (Path child : children) {
        Matcher name = NAME.matcher(child.getFileName().toString());
        if (name.matches() && Files.isRegularFile(child)) {
          String extension = name.group(3).toLowerCase(Locale.ROOT);
          files.add(new DumpFile(child, name.group(1), Integer.parseInt(name.group(2)), extension));
        } else if (depth > 0
            && Files.isDirectory(child, LinkOption.NOFOLLOW_LINKS)
            && Files.isReadable(child)) {
          collect(child, depth - 1, files);
        }
      }
    } catch (DirectoryIteratorException e) {
      throw new IOException(AtomicFiles.explain(e), e);
    }
  }
}
