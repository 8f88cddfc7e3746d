package dev.weft.cli;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Objects;
import picocli.CommandLine.ExitCode;

/**
 * Turns whatever a command throws into one line on stderr and an exit status: 2 for a bad argument
 * or an unusable file, and 1 for the rest. Only a bug in Weft gets a stack trace.
 */
public final class Errors {
  private Errors() {}

  /** Prints an error after the name of whoever met it, and returns the exit status. */
  public static int report(Exception error, String name, PrintWriter err) {
    Exception cause =
        error instanceof UncheckedIOException unchecked
            ? Objects.requireNonNull(unchecked.getCause())
            : error;
    if (cause instanceof IllegalArgumentException || cause instanceof FileSystemException) {
      err.println(name + ": " + describe(error));
      return ExitCode.USAGE;
    }
    if (cause instanceof WeftException
        || cause instanceof IOException
        || cause instanceof IllegalStateException
        || cause instanceof UnsupportedOperationException) {
      err.println(name + ": " + describe(error));
    } else {
      err.print(name + ": internal error: ");
      error.printStackTrace(err);
    }
    return ExitCode.SOFTWARE;
  }

  private static String describe(Exception error) {
    return switch (error) {
      case UncheckedIOException e
          when e.getCause() != null && e.getCause().toString().equals(e.getMessage()) ->
          describe(e.getCause());
      case NoSuchFileException e -> e.getFile() + ": no such file or folder";
      case NotDirectoryException e -> e.getFile() + ": not a folder";
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      default -> Objects.requireNonNullElse(error.getMessage(), error.toString());
    };
  }
}
