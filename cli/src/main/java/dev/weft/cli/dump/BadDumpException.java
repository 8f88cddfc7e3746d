package dev.weft.cli.dump;

import dev.weft.internal.io.AtomicFiles;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.util.zip.ZipException;

/** A file is not a readable dump. The message is the reason alone, without the file's name. */
final class BadDumpException extends Exception {
  private static final long serialVersionUID = 1L;

  /** Whether the file may well be a sound dump, so that its rank must not be taken for dead. */
  final boolean isOutOfReach;

  BadDumpException(String reason) {
    this(reason, false);
  }

  private BadDumpException(String reason, boolean isOutOfReach) {
    super(reason, null, false, false);
    this.isOutOfReach = isOutOfReach;
  }

  static BadDumpException outOfReach(String reasonAndRemedy) {
    return new BadDumpException(reasonAndRemedy, true);
  }

  static BadDumpException of(IOException failure) {
    return switch (failure) {
      case EOFException _ -> new BadDumpException("it is truncated");
      case ZipException e -> new BadDumpException("it cannot be unpacked: " + e.getMessage());
      case NoSuchFileException _ -> new BadDumpException("it is a broken link, or was deleted");
      case AccessDeniedException _ -> outOfReach("permission denied; make it readable");
      default -> new BadDumpException(AtomicFiles.explain(failure));
    };
  }
}
