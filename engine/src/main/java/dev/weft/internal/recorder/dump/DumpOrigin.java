package dev.weft.internal.recorder.dump;

import java.util.List;

/**
 * What only Weft's dumps say about themselves. Times are nanoseconds since the Unix epoch. {@code
 * failure} and {@code failedAt} are those of the rank's latest failure, or empty and 0, and {@code
 * verdict} belongs to it; {@code stack} is where its calling thread was at the time of the dump.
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
    List<StackFrame> stack,
    RecordedVerdict verdict,
    JobMembers members) {
  /** Whether this dump shows that another rank left in good order. */
  public boolean saysLeft(int rank) {
    return members.left().contains(rank)
        || (verdict.kind().equals(RecordedVerdict.LEFT) && verdict.culprits().contains(rank));
  }

  /** Why a dump was written. */
  public enum Trigger {
    FAILURE,
    REQUEST,
    API,
    /** A signal such as SIGTERM was ending the process. */
    SIGNAL
  }
}
