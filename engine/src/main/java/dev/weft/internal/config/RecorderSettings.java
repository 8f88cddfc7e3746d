package dev.weft.internal.config;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The settings of the flight recorder.
 *
 * @param entries how many calls it keeps
 * @param stacks whether it keeps the stack of each call
 * @param folder the absolute path of the folder for dumps, or null for the default
 */
public record RecorderSettings(int entries, boolean stacks, @Nullable Path folder) {
  private static final String FOLDER = "WEFT_TRACE_DIR";
  private static final int DEFAULT_ENTRIES = 2_000;
  private static final int MOST_ENTRIES = 100_000;

  static RecorderSettings read(Variables variables) {
    return new RecorderSettings(
        variables.integer("WEFT_TRACE_ENTRIES", DEFAULT_ENTRIES, 1, MOST_ENTRIES),
        variables.flag("WEFT_TRACE_STACKS", false),
        readFolder(variables));
  }

  static @Nullable Path readFolder(Variables variables) {
    String text = variables.text(FOLDER);
    try {
      return text == null ? null : Path.of(text).toAbsolutePath();
    } catch (InvalidPathException e) {
      throw variables.invalid(FOLDER, "the path of a folder");
    }
  }
}
