package dev.weft.train;

/** This rank has left an {@link Elastic} job in good order, as it was asked to, before its end. */
public final class JobLeftException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  JobLeftException(long steps) {
    super("this rank was asked to leave the job, and did so after " + steps + " steps");
  }
}
