package dev.weft.cli.run;

import dev.weft.cli.launch.Jvm;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A source file, compiled once for all ranks. Compiling takes longer than the rest of the start, so
 * the classes of a program that stands alone are kept until its text changes.
 */
final class SourceProgram implements Closeable {
  private static final String SOURCE_COPY = "source.txt";
  private static final String MAIN_CLASS = "main-class.txt";

  private final Path classes;
  private final String mainClass;
  private final boolean temporary;

  private SourceProgram(Path classes, String mainClass, boolean temporary) {
    this.classes = classes;
    this.mainClass = mainClass;
    this.temporary = temporary;
  }

  /** Compiles a program, and writes the compiler's messages to {@code err}. */
  static SourceProgram compile(
      Path file, List<String> classPath, List<String> jvmOptions, PrintWriter err)
      throws IOException {
    String text = read(file);
    boolean preview = jvmOptions.contains("--enable-preview");
    Path cache = classPath.isEmpty() && !preview ? Jvm.cache() : null;
    String entry = file.getFileName() + "-" + Integer.toHexString(text.hashCode());
    Path kept = cache == null || !Files.isWritable(cache) ? null : cache.resolve(entry);
    if (kept != null && holds(kept, text)) {
      return new SourceProgram(kept, Files.readString(kept.resolve(MAIN_CLASS)), false);
    }
    if (ModuleLayer.boot().findModule("jdk.compiler").isEmpty()) {
      throw new IllegalArgumentException(
          "this Java has no compiler for " + file + "; set JAVA_HOME to a full JDK");
    }
    Path classes =
        kept == null
            ? Files.createTempDirectory("weft-run")
            : Files.createTempDirectory(kept.getParent(), "weft-run");
    try {
      Javac.Result result = Javac.compile(file, text, classes, classPath, preview, err);
      if (kept != null && result.standsAlone() && keep(classes, kept, text, result.mainClass())) {
        return new SourceProgram(kept, result.mainClass(), false);
      }
      return new SourceProgram(classes, result.mainClass(), true);
    } catch (IOException | RuntimeException | Error e) {
      delete(classes);
      throw e;
    }
  }

  Path classes() {
    return classes;
  }

  String mainClass() {
    return mainClass;
  }

  @Override
  public void close() throws IOException {
    if (temporary) {
      delete(classes);
    }
  }

  private static String read(Path file) throws IOException {
    if (Files.isDirectory(file)) {
      throw new IllegalArgumentException(file + " is a folder; name the file that has main");
    }
    try {
      String text = Files.readString(file);
      // Windows editors add a byte order mark, which javac rejects.
      return text.startsWith("\uFEFF") ? text.substring(1) : text;
    } catch (CharacterCodingException e) {
      throw new IllegalArgumentException(file + " is not UTF-8 text; save it as UTF-8", e);
    }
  }

  private static boolean holds(Path kept, String text) throws IOException {
    Path copy = kept.resolve(SOURCE_COPY);
    return Files.exists(copy) && Files.readString(copy).equals(text);
  }

  private static boolean keep(Path classes, Path kept, String text, String mainClass) {
    try {
      Files.writeString(classes.resolve(SOURCE_COPY), text);
      Files.writeString(classes.resolve(MAIN_CLASS), mainClass);
      Files.move(classes, kept, StandardCopyOption.ATOMIC_MOVE);
      return true;
    } catch (IOException e) {
      return false; // Another launch was first, and this one uses its own classes.
    }
  }

  private static void delete(Path folder) throws IOException {
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).map(Path::toFile).forEach(File::delete);
    }
  }
}
