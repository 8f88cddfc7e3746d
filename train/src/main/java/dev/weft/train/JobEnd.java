package dev.weft.train;

/** Carries an exception that must end this rank's run past the code that would try again. */
final class JobEnd extends RuntimeException {
  private static final long serialVersionUID = 1L;

  final Throwable reason;

  JobEnd(Throwable reason) {
    super(reason);
    this.reason = reason;
  }
}
