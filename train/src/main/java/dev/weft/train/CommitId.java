package dev.weft.train;

/**
 * Names the contents of a job's state. A step that is repeated in another group may give other
 * bits, so the number of steps alone would not do.
 *
 * @param group a random number for the group that made the last of the steps
 * @param step the steps done
 * @param size the size of that group
 */
record CommitId(long group, long step, int size) {
  static final CommitId NONE = new CommitId(0, -1, 0);

  boolean exists() {
    return step >= 0;
  }
}
