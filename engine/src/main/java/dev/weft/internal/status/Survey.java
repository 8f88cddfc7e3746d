package dev.weft.internal.status;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of asking every rank of a job once.
 *
 * @param job the job's id
 * @param ranks in the order of their world ranks
 * @param spanNanos no two of the snapshots were taken further apart than this
 */
public record Survey(String job, List<Answer> ranks, long spanNanos) {
  /**
   * What one rank said.
   *
   * @param rank its world rank
   * @param host the name of its host
   * @param address where it listens
   * @param reach whether it answered
   * @param reason why it did not, or empty
   * @param snapshot null unless it answered
   */
  public record Answer(
      int rank,
      String host,
      String address,
      Reach reach,
      String reason,
      @Nullable RankSnapshot snapshot) {}

  /** Null if the rank did not answer, or is not in the survey. */
  public @Nullable RankSnapshot snapshot(int rank) {
    return rank < ranks.size() ? ranks.get(rank).snapshot() : null;
  }
}
