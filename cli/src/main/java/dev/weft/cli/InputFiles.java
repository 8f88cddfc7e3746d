package dev.weft.cli;

import dev.weft.internal.config.Variables;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/** Keeps a command from writing over what it reads. */
public final class InputFiles {
  private static final List<String> VARIABLES =
      List.of("WEFT_VERBS_MATRIX", "JACCL_IBV_DEVICES", "MLX_IBV_DEVICES", "MLX_HOSTFILE");

  private InputFiles() {}

  /** The files that the environment names for a rank to read. */
  public static List<Path> ofRank() {
    Variables variables = new Variables(System.getenv());
    return VARIABLES.stream().map(variables::text).filter(Objects::nonNull).map(Path::of).toList();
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
