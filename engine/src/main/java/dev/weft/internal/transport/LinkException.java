package dev.weft.internal.transport;

import org.jspecify.annotations.Nullable;

/** A link broke. The peer is only a suspect: it may have given up because of a third rank. */
public final class LinkException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int peer;
  private boolean peersShortage;

  public LinkException(int peer, String reason) {
    this(peer, reason, null);
  }

  public LinkException(int peer, String reason, @Nullable Throwable cause) {
    super(reason, cause);
    this.peer = peer;
  }

  /** The peer has said what it ran out of, in words that follow its name. */
  public static LinkException peersShortage(int peer, String shortage) {
    LinkException failure = new LinkException(peer, shortage);
    failure.peersShortage = true;
    return failure;
  }

  public boolean isPeersShortage() {
    return peersShortage;
  }

  /** The world rank at the other end. */
  public int peer() {
    return peer;
  }
}
