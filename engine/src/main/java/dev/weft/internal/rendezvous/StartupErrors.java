package dev.weft.internal.rendezvous;

import dev.weft.GroupAbortedException;
import dev.weft.WeftException;
import dev.weft.internal.os.HeapReserve;
import dev.weft.internal.os.ShortageException;
import dev.weft.internal.text.MessageFormats;
import java.util.List;

/** The errors of a rank that cannot finish starting for a reason of its own. */
public final class StartupErrors {
  private StartupErrors() {}

  /** Also sets the calling thread's interrupt status again. */
  public static WeftException interrupted(int rank) {
    Thread.currentThread().interrupt();
    return new GroupAbortedException(
        "rank " + rank + " was interrupted during start-up", List.of(rank));
  }

  public static WeftException cannotStart(int rank, Throwable cause) {
    HeapReserve.makeRoom();
    if (ShortageException.describe(cause) != null) {
      return exhausted("rank " + rank, rank, cause);
    }
    WeftException failure =
        new WeftException(
            "rank " + rank + " cannot start: " + MessageFormats.reason(cause), List.of(rank));
    failure.initCause(cause);
    return failure;
  }

  /** The rank ran out of memory, threads or descriptors. */
  public static WeftException exhausted(String name, int rank, Throwable shortage) {
    WeftException failure =
        new GroupAbortedException(
            "during start-up, " + name + " " + ShortageException.describe(shortage), List.of(rank));
    failure.initCause(shortage);
    return failure;
  }
}
