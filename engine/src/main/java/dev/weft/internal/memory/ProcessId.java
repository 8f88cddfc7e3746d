package dev.weft.internal.memory;

import dev.weft.internal.os.Proc;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Names a process that shares memory.
 *
 * @param pid its number in {@code /proc}
 * @param nonce tells it from an earlier or later process with that number; not a secret
 */
public record ProcessId(long pid, long nonce) {
  /** This process. */
  public static final ProcessId SELF =
      new ProcessId(Proc.pid(), ThreadLocalRandom.current().nextLong());
}
