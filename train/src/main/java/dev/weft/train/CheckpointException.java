package dev.weft.train;

/**
 * A checkpoint could not be saved or loaded. A collective call throws it on every rank alike, and
 * the group stays usable.
 */
public final class CheckpointException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  CheckpointException(String message) {
    super(message);
  }
}
