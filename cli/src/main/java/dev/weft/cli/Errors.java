package dev.weft.cli;

import dev.weft.WeftException;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.IExecutionExceptionHandler;
import picocli.CommandLine.IParameterExceptionHandler;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/**
 * Turns whatever a command throws into one line on stderr and an exit status: 2 for a bad argument
 * or an unusable file, and 1 for the rest. Only a bug in Weft gets a stack trace.
 */
public final class Errors implements IParameterExceptionHandler, IExecutionExceptionHandler {
  @Override
  public int handleParseException(ParameterException error, String[] args) {
    CommandLine command = error.getCommandLine();
    String name = command.getCommandSpec().qualifiedName();
    String advice = "see '" + name + " --help'";
    if (error instanceof UnmatchedArgumentException unmatched) {
      List<String> similar = unmatched.getSuggestions();
      if (!similar.isEmpty()) {
        advice = "did you mean " + similar.getFirst() + "? Otherwise " + advice;
      }
    }
    command.getErr().println(name + ": " + error.getMessage() + "; " + advice);
    return ExitCode.USAGE;
  }

  @Override
  public int handleExecutionException(Exception error, CommandLine command, ParseResult parsed) {
    return report(error, command.getCommandSpec().qualifiedName(), command.getErr());
  }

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
          when e.getCause() instanceof IOException cause
              && cause.toString().equals(e.getMessage()) ->
          describe(cause);
      case NoSuchFileException e -> e.getFile() + ": no such file or folder";
      case NotDirectoryException e -> e.getFile() + ": not a folder";
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      default -> Objects.requireNonNullElse(error.getMessage(), error.toString());
    };
  }
}
