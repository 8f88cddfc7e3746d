package dev.weft.internal.recorder.dump;

import java.util.List;

/**
 * What only Weft's dumps say about themselves. Times are nanoseconds since the Unix epoch. {@code
 * failure} and {@code failedAt} are those of the rank's latest failure, or empty and 0; {@code
 * stack} is where its calling thread was at the time of the dump.
 */
public record DumpOrigin(
    String job,
    int worldSize,
    String host,
    long pid,
    long dumpedAt,
    Trigger trigger,
    String requestToken,
    boolean activeOnly,
    String failure,
    long failedAt,
    List<StackFrame> stack) {

  /** Why a dump was written. */
  public enum Trigger {
    FAILURE,
    REQUEST,
    API
  }
}
