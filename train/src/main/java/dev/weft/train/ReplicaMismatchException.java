package dev.weft.train;

import dev.weft.WeftException;
import java.util.Collection;

/**
 * Ranks differ in what must be the same on all of them, such as the model or its weights. Every
 * rank gets this exception. The culprits are the ranks outside the largest set of ranks that agree,
 * or on a tie all ranks. Unlike other {@link WeftException}s, it leaves the group usable.
 */
public final class ReplicaMismatchException extends WeftException {
  private static final long serialVersionUID = 1L;

  ReplicaMismatchException(String message, Collection<Integer> culprits) {
    super(message, culprits);
  }
}
