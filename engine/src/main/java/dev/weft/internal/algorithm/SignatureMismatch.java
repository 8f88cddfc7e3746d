package dev.weft.internal.algorithm;

import dev.weft.internal.call.CallSignature;

/** A peer's message belongs to another call than this rank's, or has another length. */
public final class SignatureMismatch extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final int peer;
  private final long stamp;
  private final long extent;
  private final long sentBytes;
  private final long expectedBytes;
  private final long expectedExtent;

  SignatureMismatch(
      int peer, long stamp, long extent, long sentBytes, long expectedBytes, long expectedExtent) {
    super(null, null, false, false);
    this.peer = peer;
    this.stamp = stamp;
    this.extent = extent;
    this.sentBytes = sentBytes;
    this.expectedBytes = expectedBytes;
    this.expectedExtent = expectedExtent;
  }

  /** The peer's rank in the group. */
  public int peer() {
    return peer;
  }

  public CallSignature theirs() {
    return new CallSignature(stamp, extent);
  }

  /** With {@link #expectedBytes}, the whole difference when the signatures are equal. */
  public long sentBytes() {
    return sentBytes;
  }

  public long expectedBytes() {
    return expectedBytes;
  }

  /** For a point-to-point message, the extent of the signature that this rank expected. */
  public long expectedExtent() {
    return expectedExtent;
  }
}
