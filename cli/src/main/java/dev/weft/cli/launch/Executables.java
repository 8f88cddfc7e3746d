package dev.weft.cli.launch;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;

/** Looks for programs as the shell does. */
public final class Executables {
  private Executables() {}

  /** Whether a path, or a name on the PATH, is a file that can be run. */
  public static boolean exists(String program) {
    if (program.contains("/")) {
      return isRunnable(Path.of(program));
    }
    String path = Objects.requireNonNullElse(System.getenv("PATH"), "/usr/bin:/bin");
    for (String folder : path.split(File.pathSeparator, -1)) {
      if (isRunnable(Path.of(folder, program))) {
        return true;
      }
    }
    return false;
  }

  private static boolean isRunnable(Path file) {
    return Files.isRegularFile(file) && Files.isExecutable(file);
  }
}
