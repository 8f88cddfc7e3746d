package dev.weft;

import java.util.Collection;

/** A rank died, left, fell silent or could not be reached. The culprits are the lost ranks. */
public final class PeerLostException extends WeftException {
  private static final long serialVersionUID = 1L;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param culprits the world ranks at fault
   */
  public PeerLostException(String message, Collection<Integer> culprits) {
    super(message, culprits);
  }
}
