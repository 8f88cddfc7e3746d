package dev.weft.internal.rendezvous;

import dev.weft.internal.net.ConnectRequest;
import dev.weft.internal.net.LocalAddresses;
import dev.weft.internal.net.Topic;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * The list of a job's members, as one of them knows it. It never changes: another list is another
 * membership, with a higher epoch.
 */
public final class Membership {
  /** The epoch of the membership with which a job starts. */
  public static final long FIRST_EPOCH = 1;

  private final long jobId;
  private final long epoch;
  private final List<Member> byRank;
  private final Map<Long, Member> byId = new HashMap<>();
  private final Member self;

  /** The members must be in the order of their ranks, and {@code ownId} must be among them. */
  public Membership(long jobId, long epoch, List<Member> members, long ownId) {
    this.jobId = jobId;
    this.epoch = epoch;
    byRank = List.copyOf(members);
    for (Member member : byRank) {
      if (member.rank() != byId.size() || byId.put(member.id(), member) != null) {
        throw new IllegalArgumentException(
            "rank " + member.rank() + " is out of order, or has the id of another member");
      }
    }
    Member own = byId.get(ownId);
    if (own == null) {
      throw new IllegalArgumentException("the list of members lacks this one");
    }
    self = own;
  }

  /** The membership of a job of one rank, which listens nowhere. */
  public static Membership alone() {
    String host = LocalAddresses.hostName();
    PeerAddress nowhere =
        new PeerAddress(List.of(InetSocketAddress.createUnresolved("localhost", 0)), host);
    long jobId = ThreadLocalRandom.current().nextLong();
    return new Membership(jobId, FIRST_EPOCH, List.of(Member.founding(0, 0, nowhere)), 0);
  }

  /** A random number in the first epoch, and one more in each later epoch. */
  public long jobId() {
    return jobId;
  }

  /** The same in every epoch, and another in every job. */
  public long firstJobId() {
    return jobId - (epoch - FIRST_EPOCH);
  }

  /** Whether a job id is that of this epoch, or of an earlier one of the same job. */
  public boolean hasHadJobId(long id) {
    return Long.compareUnsigned(id - firstJobId(), epoch - FIRST_EPOCH) <= 0;
  }

  public long epoch() {
    return epoch;
  }

  public Member self() {
    return self;
  }

  public int size() {
    return byRank.size();
  }

  /** The member that has a world rank in this epoch. */
  public Member member(int rank) {
    return byRank.get(rank);
  }

  /** What this member says when it connects to a peer. The topic is null for control traffic. */
  public ConnectRequest.ToMember requestTo(Member peer, @Nullable Topic topic) {
    return new ConnectRequest.ToMember(jobId, epoch, self.rank(), self.id(), peer.id(), topic);
  }

  /**
   * The peer that sent a request, or null if the request must be refused. It must be meant for this
   * very member, come from a listed one, and name a known epoch in which both were members.
   */
  public @Nullable Member senderOf(ConnectRequest.ToMember request) {
    Member sender = byId.get(request.from());
    if (sender == null || sender.equals(self) || sender.rank() != request.rank()) {
      return null;
    }
    boolean bothWereMembers =
        request.epoch() >= Math.max(sender.admitted(), self.admitted()) && request.epoch() <= epoch;
    return bothWereMembers && request.jobId() == jobId && request.to() == self.id() ? sender : null;
  }
}
