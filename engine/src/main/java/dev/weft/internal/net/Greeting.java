package dev.weft.internal.net;

/**
 * What a listener says about itself before any proof, so that a process that tries several
 * addresses can tell the one that it seeks. It is no secret, and proves nothing.
 *
 * @param meeting the number of the meeting at which its job forms, or 0 unless it is rank 0
 * @param member its id in a job that has formed, or 0 while the job is forming
 */
public record Greeting(long meeting, long member) {
  public static final Greeting NOBODY = new Greeting(0, 0);

  public boolean hasFormed() {
    return member != 0;
  }
}
