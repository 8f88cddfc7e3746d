package dev.weft.internal.backend;

/**
 * A library that moves a call's data between ranks has reported an error. This rank is only a
 * suspect, because a peer's death shows in the same way.
 */
public final class CommunicatorException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommunicatorException(String message) {
    super(message);
  }
}
