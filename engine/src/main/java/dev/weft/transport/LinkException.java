package dev.weft.transport;

import org.jspecify.annotations.Nullable;

/** A link broke. The peer is only a suspect: it may have given up because of a third rank. */
public final class LinkException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int peer;

  public LinkException(int peer, String reason) {
    this(peer, reason, null);
  }

  public LinkException(int peer, String reason, @Nullable Throwable cause) {
    super(reason, cause);
    this.peer = peer;
  }

  /** The world rank at the other end. */
  public int peer() {
    return peer;
  }
}
