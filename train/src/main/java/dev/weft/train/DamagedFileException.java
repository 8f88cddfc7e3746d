package dev.weft.train;

import java.io.IOException;

/** A file of a checkpoint is missing, or is not what was written. */
final class DamagedFileException extends IOException {
  private static final long serialVersionUID = 1L;

  /** The {@code fault} completes a sentence that starts with the file's name. */
  DamagedFileException(String file, String fault) {
    super(file + " " + fault);
  }
}
