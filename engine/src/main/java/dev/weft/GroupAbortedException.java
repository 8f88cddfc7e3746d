package dev.weft;

import java.util.Collection;

/** A rank aborted the group, or was interrupted in a call. That rank is the culprit. */
public final class GroupAbortedException extends WeftException {
  private static final long serialVersionUID = 1L;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param culprits the world ranks at fault
   */
  public GroupAbortedException(String message, Collection<Integer> culprits) {
    super(message, culprits);
  }
}
