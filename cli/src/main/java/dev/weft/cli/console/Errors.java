package dev.weft.cli.console;

import dev.weft.WeftException;
import dev.weft.internal.text.Printable;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Turns whatever a command throws into one line on stderr and an exit status. Only a bug in Weft
 * gets a stack trace.
 */
public final class Errors {
  /** The job failed, or a fault was found. */
  public static final int FAULT = 1;

  /** The command could not do its work, so nothing is known about the job. */
  public static final int TROUBLE = 2;

  /** What a shell shows for a program that SIGPIPE ended. */
  private static final int CLOSED_PIPE = 141;

  private Errors() {}

  /** Prints an error after the name of whoever met it, and returns the exit status. */
  public static int report(Throwable error, String name, PrintWriter err) {
    if (error instanceof OutputLostException lost && lost.isClosedPipe()) {
      return CLOSED_PIPE;
    }
    OutOfMemoryError exhausted = exhaustion(error);
    if (exhausted != null && !(error instanceof IllegalArgumentException)) {
      say(err, name, error instanceof WeftException ? describe(error) : describe(exhausted));
      return TROUBLE;
    }
    switch (error) {
      case IllegalArgumentException _, IOException _, UncheckedIOException _ -> {
        say(err, name, describe(error));
        return TROUBLE;
      }
      case WeftException _, IllegalStateException _, UnsupportedOperationException _ -> {
        say(err, name, describe(error));
        return FAULT;
      }
      default -> {
        say(err, name, "internal error; please report it, with the command and these lines");
        StringWriter trace = new StringWriter();
        error.printStackTrace(new PrintWriter(trace));
        printLines(err, trace.toString());
        return TROUBLE;
      }
    }
  }

  /** Prints one line, in which users' text cannot act on the terminal. */
  public static void say(PrintWriter err, String name, String message) {
    err.println(Printable.of(name + ": " + message));
  }

  /** Prints text whose line breaks and tabs are meant, and escapes other control characters. */
  public static void printLines(PrintWriter err, String text) {
    text.lines().forEach(line -> err.println(Printable.of(line).replace("\\u0009", "\t")));
  }

  /** The compiler and parallel streams wrap the error. */
  private static @Nullable OutOfMemoryError exhaustion(Throwable error) {
    OutOfMemoryError innermost = null;
    for (Throwable cause = error; cause != null; cause = cause.getCause()) {
      if (cause instanceof OutOfMemoryError found) {
        innermost = found;
      }
    }
    return innermost;
  }

  private static String describe(Throwable error) {
    return switch (error) {
      case UncheckedIOException e
          when e.getCause() != null && e.getCause().toString().equals(e.getMessage()) ->
          describe(e.getCause());
      case NoSuchFileException e -> e.getFile() + ": no such file or folder";
      case NotDirectoryException e -> e.getFile() + ": not a folder";
      case AccessDeniedException e -> e.getFile() + ": permission denied";
      case OutOfMemoryError e -> "out of memory (" + e.getMessage() + "); " + remedy(e);
      default -> Objects.requireNonNullElse(error.getMessage(), error.toString());
    };
  }

  private static String remedy(OutOfMemoryError error) {
    String message = String.valueOf(error.getMessage());
    if (message.contains("native thread")) {
      return "raise the limit on processes and threads (ulimit -u)";
    }
    if (message.contains("Metaspace")) {
      return "raise -XX:MaxMetaspaceSize";
    }
    long mebibytes = Runtime.getRuntime().maxMemory() >> 20;
    return "the heap may take "
        + mebibytes
        + " MiB; give Java more, as with JDK_JAVA_OPTIONS=-Xmx"
        + Math.ceilDiv(mebibytes + 1, 256)
        + "g";
  }
}
