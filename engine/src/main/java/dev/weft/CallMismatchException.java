package dev.weft;

import java.util.Collection;

/** Ranks made calls that disagree. The culprits are the ranks in the minority. */
public final class CallMismatchException extends WeftException {
  private static final long serialVersionUID = 1L;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param culprits the world ranks at fault
   */
  public CallMismatchException(String message, Collection<Integer> culprits) {
    super(message, culprits);
  }
}
