package dev.weft.cli.console;

import java.io.IOException;
import java.io.UncheckedIOException;

/** The command's stdout, or the stream to which it passes its ranks' output, cannot be written. */
public final class OutputLostException extends UncheckedIOException {
  private static final long serialVersionUID = 1;

  public OutputLostException(String what, IOException cause) {
    super(what + ": " + cause.getMessage(), cause);
  }

  /** Whether the reader has left, as {@code head} does. Java gives no error number. */
  boolean isClosedPipe() {
    return String.valueOf(getMessage()).endsWith("Broken pipe");
  }
}
