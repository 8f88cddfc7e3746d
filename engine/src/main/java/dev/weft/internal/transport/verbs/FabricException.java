package dev.weft.internal.transport.verbs;

import dev.weft.internal.os.ShortageException;

/** A device refused a call, or a connection can no longer be trusted. */
public final class FabricException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public FabricException(String reason) {
    super(reason);
  }

  /** A refusal because this process has run out of something, in which no peer has a part. */
  public static FabricException shortage(String reason) {
    FabricException refusal = new FabricException(reason);
    refusal.initCause(new ShortageException(reason));
    return refusal;
  }

  /** The refusal to pin more memory, with its remedy. */
  public static FabricException memoryLock(String device, long bytes, String limit) {
    return shortage(
        device
            + " cannot register "
            + bytes
            + " more bytes, and the locked memory (memlock) limit is "
            + limit
            + "; raise it with \"ulimit -l unlimited\", in /etc/security/limits.conf, or with"
            + " --ulimit memlock=-1 for a container");
  }

  public boolean isShortage() {
    return getCause() instanceof ShortageException;
  }

  public String reason() {
    return String.valueOf(getMessage());
  }
}
