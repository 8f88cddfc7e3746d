package dev.weft.cli.console;

import dev.weft.internal.config.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Keeps a command from writing over what it reads. */
public final class InputFiles {
  private InputFiles() {}

  /** The files that the environment names for a rank to read. */
  public static List<Path> ofRank() {
    return new Settings(System.getenv()).inputFiles();
  }

  /** Refuses an output that is one of the inputs, under any spelling or link. */
  public static void protect(List<Path> inputs, Path output) throws IOException {
    if (!Files.isRegularFile(output)) {
      return;
    }
    for (Path input : inputs) {
      if (Files.exists(input) && Files.isSameFile(input, output)) {
        throw new IllegalArgumentException(
            "the output " + output + " would overwrite the input " + input + "; name another file");
      }
    }
  }
}
