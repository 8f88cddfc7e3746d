package dev.weft;

import java.util.Collection;

/** A call or the start-up ran out of time. The culprits are the ranks that never took part. */
public final class WeftTimeoutException extends WeftException {
  private static final long serialVersionUID = 1L;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param culprits the world ranks at fault
   */
  public WeftTimeoutException(String message, Collection<Integer> culprits) {
    super(message, culprits);
  }
}
