package dev.weft.train;

/**
 * What the members of an elastic job know beside its state. Each value counts steps, and all
 * members have the same ones once they have met.
 *
 * @param reached the most that the job is known to have committed
 * @param finished the end of the latest run whose last commit every member is known to have made
 * @param stopAt where a member has asked the job to stop
 * @param saved the latest checkpoint that was begun or loaded
 */
record JobProgress(long reached, long finished, long stopAt, long saved) {
  static final JobProgress NONE = new JobProgress(0, -1, Long.MAX_VALUE, 0);

  JobProgress merge(JobProgress other) {
    return new JobProgress(
        Math.max(reached, other.reached),
        Math.max(finished, other.finished),
        Math.min(stopAt, other.stopAt),
        Math.max(saved, other.saved));
  }

  /** The job goes on from this step, which after a great loss is an earlier one. */
  JobProgress resumedAt(long step) {
    return new JobProgress(step, finished > step ? -1 : finished, stopAt, Math.min(saved, step));
  }

  JobProgress reachedAt(long step) {
    return new JobProgress(Math.max(reached, step), finished, stopAt, saved);
  }

  JobProgress finishedAt(long step) {
    return new JobProgress(reached, step, stopAt, saved);
  }

  JobProgress stoppedAt(long step) {
    return new JobProgress(reached, finished, Math.min(stopAt, step), saved);
  }

  JobProgress savedAt(long step) {
    return new JobProgress(reached, finished, stopAt, step);
  }
}
