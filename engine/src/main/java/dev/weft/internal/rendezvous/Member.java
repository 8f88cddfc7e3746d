package dev.weft.internal.rendezvous;

import java.security.SecureRandom;
import org.jspecify.annotations.Nullable;

/**
 * One participant in a job. Its id identifies it, and its rank does not: a rank is a place, which a
 * later member could take over.
 *
 * @param id a random number that no other member of the job has had
 * @param rank its world rank in one epoch
 * @param admitted the epoch from which it has that rank
 * @param address where it accepts connections
 */
public record Member(long id, int rank, long admitted, PeerAddress address) {
  /** The same for all members that this JVM hosts, in any job. */
  static final long PROCESS = newId();

  /** Drawn from the system's entropy, because processes that start together share their clock. */
  public static long newId() {
    return new SecureRandom().nextLong();
  }

  /** One of the members with which a job starts. */
  static Member founding(long id, int rank, PeerAddress address) {
    return new Member(id, rank, Membership.FIRST_EPOCH, address);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Member member && id == member.id && rank == member.rank;
  }

  /** The rank, so that a map of members is walked in the same order in every run. */
  @Override
  public int hashCode() {
    return rank;
  }
}
