package dev.weft.internal.os;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Thrown when this process cannot get a file descriptor or a resource of a device. {@link
 * #describe} puts this and every other shortage, such as a full heap, into words.
 */
public final class ShortageException extends RuntimeException {
  /** What {@link #describe} says of a full heap. */
  public static final String NO_HEAP =
      "ran out of heap (OutOfMemoryError); raise its -Xmx, or find what fills the heap";

  private static final long serialVersionUID = 1L;
  private static final int MOST_CAUSES = 16;

  /** For a failure to open or accept a socket, in which no peer has a part. */
  public ShortageException(IOException cause) {
    super(cause.getMessage(), cause);
  }

  /** For another resource than descriptors. The words include the remedy. */
  public ShortageException(String problem) {
    super(problem);
  }

  /**
   * What this process ran out of, with the remedy, as words that follow the name of a rank. Null if
   * no shortage is among the causes.
   */
  public static @Nullable String describe(Throwable thrown) {
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++) {
      String message = String.valueOf(cause.getMessage());
      // A class whose initializer ran out keeps only the text of that error.
      if (cause instanceof OutOfMemoryError
          || (cause instanceof LinkageError && message.contains("OutOfMemoryError"))) {
        return describeMemory(message);
      } else if (cause instanceof ShortageException && cause.getCause() != null) {
        return "ran out of file descriptors (" + message + "); raise its ulimit -n, or close files";
      } else if (cause instanceof ShortageException
          || (cause instanceof SystemCallException call && call.isShortage())) {
        return "ran out of a system resource (" + message + ")";
      }
      cause = cause.getCause();
    }
    return null;
  }

  private static String describeMemory(String message) {
    if (message.contains("heap space") || message.contains("GC overhead")) {
      return NO_HEAP;
    } else if (message.contains("native thread")) {
      return "cannot start a thread (OutOfMemoryError); raise its ulimit -u, or the container's"
          + " limit on processes or memory";
    }
    String limit = message.contains("direct buffer") ? "-XX:MaxDirectMemorySize" : "that limit";
    return "ran out of memory (OutOfMemoryError: " + message + "); raise " + limit;
  }
}
