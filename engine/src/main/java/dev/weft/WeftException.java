package dev.weft;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/**
 * A failure of a group. The failed call's outputs are undefined and the group refuses further work.
 * Some ranks may have completed the call, but none with wrong data.
 */
public class WeftException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** The world ranks at fault, ascending. */
  private final int[] culprits;

  /**
   * Creates the exception.
   *
   * @param message the cause and the remedy
   * @param culprits the world ranks at fault
   */
  public WeftException(String message, Collection<Integer> culprits) {
    super(message);
    this.culprits = culprits.stream().mapToInt(Integer::intValue).sorted().distinct().toArray();
  }

  /** {@return the world ranks at fault, ascending; empty if no rank is to blame} */
  public List<Integer> culprits() {
    return Arrays.stream(culprits).boxed().toList();
  }
}
