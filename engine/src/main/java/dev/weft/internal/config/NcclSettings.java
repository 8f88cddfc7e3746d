package dev.weft.internal.config;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * When calls on device memory run through NCCL.
 *
 * @param use what {@code WEFT_NCCL} asks for
 * @param library the library or its folder, or null for the system's
 */
public record NcclSettings(Use use, @Nullable Path library) {
  /** The values of {@code WEFT_NCCL}. */
  public enum Use {
    /** Wherever it can be used. */
    AUTO,
    /** A call on device memory that would be staged fails instead. */
    ALWAYS,
    NEVER
  }

  private static final String VARIABLE = "WEFT_NCCL";

  static NcclSettings read(Variables variables) {
    String library = variables.text("WEFT_NCCL_LIBRARY");
    return new NcclSettings(readUse(variables), library == null ? null : Path.of(library));
  }

  private static Use readUse(Variables variables) {
    String text = variables.text(VARIABLE);
    if (text == null || text.equalsIgnoreCase("auto")) {
      return Use.AUTO;
    }
    try {
      return variables.flag(VARIABLE, false) ? Use.ALWAYS : Use.NEVER;
    } catch (IllegalArgumentException neither) {
      throw variables.invalid(VARIABLE, "auto, 1 or 0");
    }
  }
}
